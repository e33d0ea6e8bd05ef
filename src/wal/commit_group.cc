#include "wal/commit_group.h"

#include <algorithm>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/time.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "parquet/writer.h"
#include "schema/arrow_schema.h"
#include "wal/held_rows.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// A good size for a lake file, since the lake may adopt the segment as it is.
constexpr std::int64_t kSegmentBytes = 256 << 20;
constexpr std::size_t kMaxOpenSegments = 64;

/// Parquet's writer pays by the batch and column, so smaller batches are joined first.
constexpr std::int64_t kMinBatchRows = 2048;
/// Joining spells out every null, so a wide table joins fewer rows.
constexpr std::int64_t kMaxJoinedValues = 1 << 20;

std::shared_ptr<arrow::RecordBatch> join(const arrow::RecordBatchVector& batches) {
  return batches.size() == 1 ? batches[0]
                             : check(arrow::ConcatenateRecordBatches(batches), "join rows");
}

/// Whether each stored field below `part` is below `whole` too, with the same id.
bool has_ids_of(const Field& whole, const Field& part) {
  return std::ranges::all_of(part.children, [&](const Field& field) {
    const Field* same = whole.child(field.name);
    return field.id == 0 || (same != nullptr && same->id == field.id && has_ids_of(*same, field));
  });
}

}  // namespace

CommitGroup::CommitGroup(CommitTarget& wal, ThreadPool* pool, std::int64_t memory_budget)
    : wal_(wal),
      pool_(pool),
      memory_budget_(memory_budget),
      commit_{.number = wal.state().last_commit + 1} {}

CommitGroup::~CommitGroup() {
  open_.clear();
  for (const std::string& file : files_) wal_.folder().segments().discard(file);
}

Schema CommitGroup::latest_schema(const std::string& table) const {
  if (const auto staged = schemas_.find(table); staged != schemas_.end()) return staged->second;
  const WalState& state = wal_.state();
  const auto stored = state.tables.find(table);
  return stored != state.tables.end() ? stored->second.schema
                                      : Schema{.last_id = state.spent_field_ids};
}

Schema& CommitGroup::staged_schema(const std::string& table) {
  if (!schemas_.contains(table)) schemas_.emplace(table, latest_schema(table));
  return schemas_.at(table);
}

const Schema& CommitGroup::stage_schema(const std::string& table, const Schema& draft) {
  Schema& staged = staged_schema(table);
  Schema next = next_version(staged, draft);
  if (next.version != staged.version) commit_.schemas.emplace_back(table, next);
  return staged = std::move(next);
}

Schema CommitGroup::schema_after(const std::string& table, const Schema& draft,
                                 const ForeignSegments& foreign) const {
  const Schema latest = latest_schema(table);
  // While nothing has changed here, the ids that the writer gave out can stand.
  Schema next = next_version(foreign.began_at == latest.version ? foreign.schema : latest, draft);
  next.version = latest.version;
  if (next.version == 0 || next != latest) ++next.version;
  return next;
}

bool CommitGroup::can_adopt(const std::string& table, const Schema& draft,
                            const ForeignSegments& foreign) const {
  return foreign.segments.empty() ||
         has_ids_of(schema_after(table, draft, foreign).root, foreign.schema.root);
}

void CommitGroup::adopt(const std::string& table, const Schema& draft,
                        const ForeignSegments& foreign) {
  Schema next = schema_after(table, draft, foreign);
  Schema& staged = staged_schema(table);
  if (next.version != staged.version) commit_.schemas.emplace_back(table, next);
  staged = std::move(next);
  for (const Segment& segment : foreign.segments) {
    commit_.segments.emplace_back(segment).schema_version = staged.version;
    files_.push_back(segment.file);
  }
}

void CommitGroup::start_over(const std::string& table, bool afresh) {
  if (afresh) staged_schema(table).root = Schema().root;
  if (const auto open = open_.find(table); open != open_.end()) finish(open);
  std::erase_if(commit_.segments, [&](const Segment& segment) {
    if (segment.table != table) return false;
    std::erase(files_, segment.file);
    wal_.folder().segments().remove(segment.file);
    return true;
  });
}

void CommitGroup::replace(const std::string& table, const Replacement& replacement) {
  const bool needs_no_rows = replacement.is_whole_table() || !replacement.files.empty();
  if (needs_no_rows && !open_.contains(table) &&
      !std::ranges::contains(commit_.segments, table, &Segment::table)) {
    const OpenSegment& empty = segment_for(table, schemas_.at(table))->second;
    empty.writer->write(*check(arrow::RecordBatch::MakeEmpty(empty.schema), "allocate"));
  }
  if (const auto open = open_.find(table); open != open_.end()) finish(open);
  for (Segment& segment : commit_.segments) {
    if (segment.table == table) segment.replaces = replacement;
  }
}

std::vector<Segment> CommitGroup::finish_segments(const std::string& table) {
  if (const auto open = open_.find(table); open != open_.end()) finish(open);
  std::vector<Segment> segments = commit_.segments;
  std::erase_if(segments, [&](const Segment& segment) { return segment.table != table; });
  return segments;
}

CommitGroup::OpenSegments::iterator CommitGroup::segment_for(const std::string& table,
                                                             const Schema& schema) {
  const auto columns = arrow_schema(schema);
  if (const auto open = open_.find(table); open != open_.end()) {
    if (open->second.schema->Equals(*columns) && open->second.writer->bytes() < kSegmentBytes) {
      return open;
    }
    finish(open);
  }
  const Segment segment{.file = wal_.name_segment(segments_begun_++),
                        .table = table,
                        .commit = commit_.number,
                        .schema_version = schema.version};
  files_.push_back(segment.file);
  auto writer = std::make_unique<ParquetWriter>(wal_.folder().segments().create(segment.file),
                                                columns, pool_);
  return open_.try_emplace(table, segment, columns, std::move(writer)).first;
}

void CommitGroup::write(const std::string& table, const Schema& draft,
                        std::span<const std::shared_ptr<arrow::RecordBatch>> batches) {
  const Schema& schema = stage_schema(table, draft);
  if (batches.empty()) return;
  if (holds_) {
    const auto columns = arrow_schema(schema);
    arrow::RecordBatchVector rows;
    for (const auto& batch : batches)
      rows.push_back(project(*batch, columns, {FieldMatch::By::kName}));
    commit_.held.push_back(hold_rows(table, *join(rows)));
    return;
  }
  const OpenSegment& open = segment_for(table, schema)->second;
  arrow::RecordBatchVector run;
  std::int64_t run_rows = 0;
  const auto leaves = static_cast<std::int64_t>(schema.root.leaf_count());
  const std::int64_t min_rows = std::min(kMinBatchRows, kMaxJoinedValues / (leaves + 1));
  for (const auto& batch : batches) {
    run.push_back(project(*batch, open.schema, {FieldMatch::By::kName}));
    run_rows += batch->num_rows();
    if (run_rows < min_rows && &batch != &batches.back()) continue;
    open.writer->write(*join(run));
    run.clear();
    run_rows = 0;
  }
  stay_within_budget();
}

void CommitGroup::stay_within_budget() {
  const auto buffered = [](const auto& entry) { return entry.second.writer->buffered_bytes(); };
  // One writer alone bounds itself.
  while (open_.size() > 1) {
    std::int64_t total = 0;
    for (const auto& entry : open_) total += buffered(entry);
    if (total <= memory_budget_ && open_.size() <= kMaxOpenSegments) return;
    finish(std::ranges::max_element(open_, {}, buffered));
  }
}

void CommitGroup::finish(OpenSegments::iterator open) {
  const WrittenParquet written = open->second.writer->finish();
  Segment& segment = commit_.segments.emplace_back(std::move(open->second.segment));
  segment.rows = written.rows;
  segment.bytes = written.bytes;
  segment.checksum = written.checksum;
  open_.erase(open);
}

void CommitGroup::close(Commit progress) {
  while (!open_.empty()) finish(open_.begin());
  if (!files_.empty()) wal_.folder().segments().sync();
  commit_.committed_at_ms = now_millis();
  commit_.positions = std::move(progress.positions);
  commit_.replayed = std::move(progress.replayed);
  commit_.delivered = std::move(progress.delivered);
  commit_.displaced = std::move(progress.displaced);
  commit_.provenance = std::move(progress.provenance);
  commit_.counts = progress.counts;
  commit_.seals = progress.seals;
  // Even a failure below may have committed. Only recovery can tell whether the files are orphans.
  files_.clear();
  wal_.append(commit_);
}

}  // namespace skippr

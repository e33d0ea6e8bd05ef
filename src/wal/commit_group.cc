#include "wal/commit_group.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "base/time.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "io/shredded.h"
#include "io/spare_memory.h"
#include "parquet/writer.h"
#include "schema/arrow_schema.h"
#include "wal/held_rows.h"
#include "wal/segment_splitter.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// A good size for a lake file, since the lake may adopt the segment as it is.
constexpr std::int64_t kSegmentBytes = 256 << 20;
constexpr std::size_t kMaxOpenSegments = 64;
/// Each may have a spill file open, and with more their shares of memory would make short runs.
constexpr std::size_t kMaxSplitTables = 16;

/// Parquet's writer pays by the batch and column, so smaller batches are joined first.
constexpr std::int64_t kMinBatchRows = 2048;
/// Joining spells out every null, so a wide table joins fewer rows.
constexpr std::int64_t kMaxJoinedValues = 1 << 20;
constexpr std::int64_t kMaxJoinedBytes = 8 << 20;
/// Joining pays by the batch and column too, and copies each value. A batch with both so many rows
/// and so many values is better left as it is.
constexpr std::int64_t kLongBatchRows = 128;
constexpr std::int64_t kLongBatchValues = 128 << 10;

std::shared_ptr<arrow::RecordBatch> join(const arrow::RecordBatchVector& batches) {
  return batches.size() == 1 ? batches[0]
                             : check(arrow::ConcatenateRecordBatches(batches), "join rows");
}

/// Gives `take` the rows of `batches` with the `columns` of `schema`, and joins small batches.
/// If it `takes_shredded` columns, a batch that has some goes by itself.
void project_and_join(std::span<const std::shared_ptr<arrow::RecordBatch>> batches,
                      const Schema& schema, const std::shared_ptr<arrow::Schema>& columns,
                      bool takes_shredded,
                      const std::function<void(const arrow::RecordBatch&)>& take) {
  arrow::RecordBatchVector run;
  std::int64_t run_rows = 0;
  std::int64_t run_bytes = 0;
  const auto leaves = static_cast<std::int64_t>(schema.root.leaf_count());
  const std::int64_t min_rows = std::min(kMinBatchRows, kMaxJoinedValues / (leaves + 1));
  const std::int64_t long_rows = std::max(kLongBatchRows, kLongBatchValues / (leaves + 1));
  for (const auto& batch : batches) {
    const auto kept =
        takes_shredded && run.empty() ? keeping_shredded(*batch->schema(), columns) : columns;
    run.push_back(project(*batch, kept, {FieldMatch::By::kName}));
    run_rows += batch->num_rows();
    run_bytes += arrow::util::TotalBufferSize(*run.back());
    const bool is_short =
        run_rows < min_rows && batch->num_rows() < long_rows && run_bytes < kMaxJoinedBytes;
    if (kept == columns && is_short && &batch != &batches.back()) continue;
    take(*join(run));
    run.clear();
    run_rows = run_bytes = 0;
  }
}

/// Whether each stored field below `part` is below `whole` too, with the same id.
bool has_ids_of(const Field& whole, const Field& part) {
  std::unordered_map<std::string_view, const Field*> by_name;
  for (const Field& field : whole.children) by_name.emplace(field.name, &field);
  return std::ranges::all_of(part.children, [&](const Field& field) {
    const Field* same = by_name[field.name];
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
  split_.erase(table);
  finish(table);
  std::erase_if(commit_.segments, [&](const Segment& segment) {
    if (segment.table != table) return false;
    std::erase(files_, segment.file);
    wal_.folder().segments().remove(segment.file);
    return true;
  });
}

void CommitGroup::replace(const std::string& table, const Replacement& replacement) {
  finish(table);
  const bool needs_no_rows = replacement.is_whole_table() || !replacement.files.empty();
  if (needs_no_rows && !std::ranges::contains(commit_.segments, table, &Segment::table)) {
    const Schema& schema = schemas_.at(table);
    const auto columns = arrow_schema(schema);
    writer_for(table, schema, columns)
        .write(*check(arrow::RecordBatch::MakeEmpty(columns), "allocate"));
    finish(table);
  }
  for (Segment& segment : commit_.segments) {
    if (segment.table == table) segment.replaces = replacement;
  }
}

std::vector<Segment> CommitGroup::finish_segments(const std::string& table) {
  finish(table);
  std::vector<Segment> segments = commit_.segments;
  std::erase_if(segments, [&](const Segment& segment) { return segment.table != table; });
  return segments;
}

Segment CommitGroup::begin_segment(const std::string& table, int schema_version) {
  return {.file = files_.emplace_back(wal_.name_segment(segments_begun_++)),
          .table = table,
          .commit = commit_.number,
          .schema_version = schema_version};
}

ParquetWriter& CommitGroup::writer_for(const std::string& table, const Schema& schema,
                                       const std::shared_ptr<arrow::Schema>& columns) {
  bool is_full = false;
  if (const auto found = open_.find(table); found != open_.end()) {
    const OpenSegment& open = found->second;
    is_full = open.writer->bytes() >= kSegmentBytes;
    if (!is_full && open.schema->Equals(*columns)) return *open.writer;
  }
  finish(table);
  // Otherwise a long load would keep the highest use of every thread's heap.
  if (is_full) release_spare_memory();
  const Segment segment = begin_segment(table, schema.version);
  auto writer = std::make_unique<ParquetWriter>(wal_.folder().segments().create(segment.file),
                                                columns, pool_);
  return *open_.try_emplace(table, segment, columns, std::move(writer)).first->second.writer;
}

/// Null if the rows are not to be split.
SegmentSplitter* CommitGroup::splitter_for(const std::string& table, const Schema& schema) {
  if (const auto found = split_.find(table); found != split_.end()) {
    SplitRows& split = found->second;
    if (split.splitter->can_take(schema)) {
      split.schema_version = schema.version;
      return split.splitter.get();
    }
    finish(table);
  }
  if (!make_splitter_ || split_.size() >= kMaxSplitTables) return nullptr;
  auto splitter = make_splitter_(table, schema);
  if (!splitter) return nullptr;
  finish(table);
  SplitRows& split = split_[table] = {std::move(splitter), schema.version};
  return split.splitter.get();
}

void CommitGroup::write(const std::string& table, const Schema& draft,
                        std::span<const std::shared_ptr<arrow::RecordBatch>> batches) {
  const Schema& schema = stage_schema(table, draft);
  if (batches.empty()) return;
  const auto columns = arrow_schema(schema);
  if (holds_) {
    arrow::RecordBatchVector rows;
    for (const auto& batch : batches)
      rows.push_back(project(*batch, columns, {FieldMatch::By::kName}));
    commit_.held.push_back(hold_rows(table, *join(rows)));
    return;
  }
  // Batches with no rows only ask that the table get a segment, as it will if it is being split.
  const bool has_rows = std::ranges::any_of(batches, &arrow::RecordBatch::num_rows);
  if (!has_rows && split_.contains(table)) return;
  if (SegmentSplitter* splitter = has_rows ? splitter_for(table, schema) : nullptr) {
    project_and_join(batches, schema, columns, /*takes_shredded=*/false,
                     std::bind_front(&SegmentSplitter::add, splitter));
  } else {
    ParquetWriter& writer = writer_for(table, schema, columns);
    // A writer tells its own columns from others by their address, before it compares them.
    project_and_join(batches, schema, open_.at(table).schema, /*takes_shredded=*/true,
                     [&](const arrow::RecordBatch& rows) { writer.write(rows); });
  }
  stay_within_budget();
}

void CommitGroup::stay_within_budget() {
  // One writer or splitter alone bounds itself.
  while (open_.size() + split_.size() > 1) {
    std::int64_t total = 0;
    std::pair<std::int64_t, std::string> largest(-1, "");
    const auto count = [&](const std::string& table, std::int64_t bytes) {
      total += bytes;
      if (bytes > largest.first) largest = {bytes, table};
    };
    for (const auto& [table, open] : open_) count(table, open.writer->buffered_bytes());
    if (open_.size() <= kMaxOpenSegments) {
      for (const auto& [table, split] : split_) count(table, split.splitter->buffered_bytes());
      if (total <= memory_budget_) return;
    }
    if (const auto split = split_.find(largest.second); split != split_.end()) {
      split->second.splitter->spill();
    } else {
      finish(largest.second);
    }
  }
}

void CommitGroup::finish(const std::string& table) {
  if (const auto open = open_.extract(table)) {
    const WrittenParquet written = open.mapped().writer->finish();
    Segment& segment = commit_.segments.emplace_back(std::move(open.mapped().segment));
    segment.rows = written.rows;
    segment.bytes = written.bytes;
    segment.checksum = written.checksum;
  } else if (const auto split = split_.extract(table)) {
    commit_.segments.append_range(split.mapped().splitter->finish(
        [&] { return begin_segment(table, split.mapped().schema_version); }));
  }
}

void CommitGroup::close(Commit progress) {
  while (!open_.empty()) finish(open_.begin()->first);
  while (!split_.empty()) finish(split_.begin()->first);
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
  // Delivery comes next, and reads the large footers on another thread's heap.
  const auto is_full = [](const Segment& segment) { return segment.bytes >= kSegmentBytes; };
  if (std::ranges::any_of(commit_.segments, is_full)) release_spare_memory();
}

}  // namespace skippr

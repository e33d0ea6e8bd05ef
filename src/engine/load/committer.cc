#include "engine/load/committer.h"

#include <utility>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>

#include "base/time.h"
#include "connector/row_layout.h"
#include "engine/load/deadletters.h"
#include "engine/load/feed.h"
#include "engine/settings_check.h"
#include "wal/deadletter_table.h"
#include "wal/held_rows.h"

namespace skippr {
namespace {

/// Shares of the memory limit. Rows wait in memory, as many again are being encoded, and the
/// rest goes to encoded row groups and to the chunks being read and decoded.
constexpr std::int64_t kPendingShare = 16;
constexpr std::int64_t kRowGroupShare = 4;

/// A commit this small is held in the journal, which is sealed at either of the other two bounds.
/// Every query decodes all that is held.
constexpr std::int64_t kMaxTrickleBytes = 1 << 20;
constexpr std::int64_t kMaxHeldBytes = 8 << 20;
constexpr std::size_t kMaxHeldCommits = 2000;

}  // namespace

Committer::Committer(const Pipeline& pipeline, CommitTarget& wal, ThreadPool& pool, Schemas schemas,
                     AfterCommit after_commit)
    : pipeline_(pipeline),
      wal_(wal),
      pool_(pool),
      after_commit_(std::move(after_commit)),
      tentative_schemas_(std::make_shared<const Schemas>(std::move(schemas))),
      settled_schemas_(tentative_schemas_) {}

Committer::~Committer() {
  if (spilling_.valid()) spilling_.wait();
}

void Committer::introduce(const std::string& table, Schema schema) {
  const auto shared = std::make_shared<const Schema>(std::move(schema));
  for (auto* schemas : {&tentative_schemas_, &settled_schemas_}) {
    auto changed = std::make_shared<Schemas>(**schemas);
    (*changed)[table] = shared;
    *schemas = std::move(changed);
  }
}

bool Committer::add(DecodedChunk decoded, const SourceFile& file, const Chunk& chunk) {
  auto schemas = reconcile(tentative_schemas_, decoded, pipeline_.rules.limits);
  if (!schemas) return false;
  tentative_schemas_ = std::move(schemas);
  needs_exact_base_ |= decoded.exact_table_count.has_value();

  Tally& tally = tentative_.tally;
  tally.counts.read += decoded.routing.read;
  tally.counts.filtered += decoded.routing.filtered;
  for (auto& [name, table] : decoded.tables) {
    for (const Rows& batch : table.batches) {
      tally.rows[name] += batch->num_rows();
      tally.counts.committed += batch->num_rows();
    }
    tally.cut_times += table.cut_times;
    needs_exact_base_ |= table.needs_exact_base;
    if (on_table) on_table(name);
    if (on_rows) on_rows(name, *tentative_schemas_->at(name), table.batches, file);
    tentative_.rows.add(name, tentative_schemas_->at(name), std::move(table.batches), file.uri);
  }
  add_deadletters(decoded.routing.deadletters, file, chunk);
  const Rows* typed = std::get_if<Rows>(&chunk.content);
  tentative_.source_bytes +=
      typed != nullptr ? arrow::util::TotalBufferSize(**typed) : std::ssize(chunk.text);
  stay_within_memory();
  return true;
}

void Committer::add_deadletters(const std::vector<Deadletter>& deadletters, const SourceFile& file,
                                const Chunk& chunk) {
  if (deadletters.empty()) return;
  Tally& tally = tentative_.tally;
  tally.counts.deadlettered += std::ssize(deadletters);
  for (const Deadletter& deadletter : deadletters) {
    if (tally.examples.size() == Tally::kMaxExamples) break;
    tally.examples.push_back(
        fmt::format("{}:{}: {}", display_name(file), deadletter.line, deadletter.failure.reason));
  }
  if (!pipeline_.settings.keeps_deadletters) return;
  tentative_.rows.add(deadletter_table(pipeline_.name),
                      std::make_shared<const Schema>(deadletter_schema()),
                      {deadletter_rows(deadletters, file, chunk)}, file.uri);
}

void Committer::stay_within_memory() {
  const std::int64_t limit = pipeline_.settings.memory_limit / kPendingShare;
  if (settled_.rows.bytes() > limit) spill(settled_.rows);
  if (tentative_.rows.bytes() <= limit) return;
  make_group_tentative();
  spill(tentative_.rows);
}

void Committer::make_group_tentative() {
  if (atomic_) {
    spill(settled_.rows);
  } else if (!group_is_tentative_) {
    commit();
  }
  group_is_tentative_ = true;
}

void Committer::replace_table(const std::string& table, bool afresh) {
  make_group_tentative();
  if (!tentative_schemas_->contains(table)) {
    auto schemas = std::make_shared<Schemas>(*tentative_schemas_);
    const auto stored = wal_.state().tables.find(table);
    auto schema = std::make_shared<Schema>();
    if (stored != wal_.state().tables.end()) *schema = stored->second.schema;
    apply_rules(*schema, table, pipeline_.rules, /*has_rows=*/false);
    schemas->emplace(table, std::move(schema));
    tentative_schemas_ = std::move(schemas);
  }
  finish_spill();
  group().start_over(table, afresh);
  tentative_.rows.start_over(table, tentative_schemas_->at(table));
  tentative_.replaced[table] = WritePolicy::kReplaceTable;
}

void Committer::replace_partitions(const std::string& table) {
  tentative_.replaced.try_emplace(table, WritePolicy::kReplacePartition);
}

void Committer::mark_replacements() {
  for (const auto& [table, policy] : settled_.replaced) {
    Replacement replacement;
    if (policy == WritePolicy::kReplacePartition) {
      for (const LayoutKey& key :
           resolve_layout(group_->schemas().at(table), table, pipeline_.rules).partition) {
        replacement.partition.push_back({key.field_id, key.unit});
      }
    }
    group_->replace(table, replacement);
  }
}

void Committer::settle(Commit progress) {
  settled_.rows.append(std::move(tentative_.rows));
  settled_.tally.append(std::move(tentative_.tally));
  settled_.source_bytes += tentative_.source_bytes;
  for (const auto& [table, policy] : tentative_.replaced) settled_.replaced[table] = policy;
  tentative_ = {};
  settled_schemas_ = tentative_schemas_;
  group_is_tentative_ = false;
  for (auto& [key, position] : progress.positions) progress_.positions[key] = std::move(position);
  progress_.replayed.merge(progress.replayed);

  const LoadSettings& settings = pipeline_.settings;
  const bool is_due = settled_.source_bytes >= settings.commit_bytes ||
                      std::chrono::steady_clock::now() - last_commit_ >= settings.commit_interval;
  if (is_due && !atomic_) commit();
}

void Committer::discard() {
  tentative_ = {};
  tentative_schemas_ = settled_schemas_;
  if (!std::exchange(group_is_tentative_, false)) return;
  finish_spill();
  group_.reset();
}

CommitGroup& Committer::group() {
  if (!group_) open_group(/*in_journal=*/false);
  return *group_;
}

void Committer::open_group(bool in_journal) {
  const std::span held(wal_.state().held);
  if (!in_journal || held.size() >= kMaxHeldCommits || count_bytes(held) >= kMaxHeldBytes) {
    seal_held_rows(wal_);
  }
  group_ =
      std::make_unique<CommitGroup>(wal_, &pool_, pipeline_.settings.memory_limit / kRowGroupShare);
  if (in_journal) group_->hold_in_journal();
  group_began_ = now_micros();
}

std::optional<std::int64_t> Committer::loaded_at() const {
  return pipeline_.rules.metadata_columns ? std::optional(group_began_) : std::nullopt;
}

void Committer::write_settled() {
  finish_spill();
  if (!group_)
    open_group(expects_trickle_ && settled_.replaced.empty() &&
               settled_.rows.bytes() <= kMaxTrickleBytes);
  std::exchange(settled_.rows, {}).write_to(*group_, loaded_at());
}

void Committer::spill(PendingRows& rows) {
  finish_spill();
  CommitGroup& open = group();
  spilling_ = std::async(std::launch::async,
                         [&open, time = loaded_at(), spilled = std::exchange(rows, {})]() mutable {
                           std::move(spilled).write_to(open, time);
                         });
}

void Committer::finish_spill() {
  if (spilling_.valid()) spilling_.get();
}

void Committer::commit() {
  if (group_is_tentative_) return;
  last_commit_ = std::chrono::steady_clock::now();
  if (!group_ && settled_.rows.empty() && progress_.positions.empty() &&
      progress_.replayed.empty() && settled_.tally.counts.read == 0) {
    return;
  }
  if (settled_.tally.counts.read > 0)
    check_settings(pipeline_, wal_.state(), *settled_schemas_, settled_.tally.rows);
  std::map<std::string, Schema> before;
  for (const auto& [name, rows] : settled_.tally.rows) {
    const auto stored = wal_.state().tables.find(name);
    before[name] = stored != wal_.state().tables.end() && stored->second.rows > 0
                       ? stored->second.schema
                       : Schema();
  }
  write_settled();
  mark_replacements();
  progress_.counts = settled_.tally.counts;
  std::exchange(group_, nullptr)->close(std::exchange(progress_, {}));

  after_commit_(std::exchange(settled_, {}).tally, before);
}

}  // namespace skippr

#include "engine/inspect/compare/file_comparison.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "base/text.h"
#include "engine/files/feed.h"
#include "engine/files/file_run.h"
#include "engine/files/inventory.h"
#include "engine/ingest/starting_schemas.h"
#include "engine/inspect/compare/file_tally.h"
#include "engine/inspect/compare/mirror_table.h"
#include "io/thread_pool.h"
#include "schema/file_id.h"
#include "sources/common/file_rules.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// How often the tables are opened again because a sync committed meanwhile.
constexpr int kMostTries = 5;

struct LoadedTable {
  std::optional<MirrorTable> mirror;
  FileTableRules rules;
  Provenance provenance;
  /// Indexes of its shares, by file.
  std::map<std::int64_t, std::uint32_t> shares;
};

/// All tables go into one pair of digest sets, since any file may feed any of them.
class FileComparison {
 public:
  explicit FileComparison(const Pipeline& pipeline)
      : pipeline_(pipeline),
        stop_(pipeline.runtime.stop),
        reader_(pipeline),
        source_(pipeline.settings.memory_limit),
        mirror_(pipeline.settings.memory_limit) {}

  std::vector<ComparedTable> run(const Verification& counts) && {
    require_readable_sink(pipeline_, reader_);
    open_tables();
    std::vector<SourceFile> listed = pipeline_.source->list(stop_, [&] { return positions_; });
    DecodeRules rules = pipeline_.rules;
    extend_declarations(rules, listed, wal_);
    inventory_ = take_inventory(pipeline_, wal_, std::move(listed), positions_, stop_);
    sort_files();
    rules_ = {rules, stored_schemas(wal_, rules)};
    for (auto& [name, table] : tables_) prepare(name, table);
    read_both(stop_, [&] { read_files(); }, std::bind_front(&FileComparison::read_tables, this));
    source_.compare(mirror_, [&](const KeyMismatch& found) {
      const EqualRows& any = (found.only_source.empty() ? found.only_mirror : found.only_source)[0];
      count_mismatch(found, tables_.at(shares_[any.last.origin].table).rules, shares_);
    });
    report_unloaded();
    describe_shares();
    for (const auto& [name, table] : tables_) conclude(name, table, counts.rejected_from(name));
    return {std::from_range, results_ | std::views::values | std::views::as_rvalue};
  }

 private:
  ComparedTable& result(const std::string& name) {
    return results_.try_emplace(name, name).first->second;
  }

  /// The tables and what the journal says of their files must be of one commit.
  void open_tables() {
    const auto journal = pipeline_.folder.open_journal();
    for (int tries = 0; tries < kMostTries; ++tries) {
      wal_ = journal->state();
      positions_ = journal->positions("");
      tables_.clear();
      for (const std::string& name : wal_.tables | std::views::keys) {
        if (is_deadletter_table(name)) continue;
        tables_[name].mirror.emplace(pipeline_, reader_, name);
        tables_[name].provenance = journal->provenance(name);
      }
      if (journal->state().last_commit == wal_.last_commit) return;
    }
    throw Error(ErrorKind::kRetryable, "a sync kept committing while its tables were opened",
                "Try again once it has caught up.");
  }

  /// The loaded files are read in the order in which they came.
  void sort_files() {
    for (const ListedFile& listed : inventory_.files) {
      if (listed.state == FileState::kSame || listed.state == FileState::kGrown) {
        loaded_.push_back(&listed);
      }
    }
    std::ranges::stable_sort(loaded_, {}, [](const ListedFile* listed) {
      return listed->record.has_unknown_rows ? 0 : listed->file.id;
    });
  }

  std::uint32_t share_of(const std::string& name, std::int64_t file) {
    const auto [entry, is_new] = tables_.at(name).shares.try_emplace(file, shares_.size());
    if (is_new) shares_.push_back({.table = name, .file = file});
    return entry->second;
  }

  void prepare(const std::string& name, LoadedTable& table) {
    const Schema& schema = table.mirror->schema();
    const TableState& state = wal_.tables.at(name);
    const Field* ids = file_id_column(schema);
    const std::optional<MergeKey> key = merge_key(schema);
    table.rules = {.policy = pipeline_.rules.policy_of(name),
                   .has_version = key && key->version != 0,
                   .records_files = ids != nullptr && !key,
                   .rows = state.rows - state.displaced_rows};
    share_of(name, kNoFile);
    for (const auto& [origin, entry] : table.provenance) {
      if (origin.file == kNoFile) continue;
      if (origin.file != kUnknownFile) shares_[share_of(name, origin.file)].recorded += entry.rows;
      table.rules.records_files = table.rules.records_files && entry.file_column == ids->id;
    }
    rules_.hashers.try_emplace(name, schema, merge_key_paths(schema), std::set<std::string>(),
                               Tolerance{respells_json(pipeline_), /*empty_as_null=*/true});
    recorded_shares_[name] = table.shares;
  }

  /// Keeps the rows of other tables apart, and those of other files where the table can tell.
  static void assign(RowDigest& row, std::uint32_t share, std::uint64_t salt) {
    row = {scramble(row.key + salt), scramble(row.values + salt), share};
  }

  void read_files() {
    std::vector<SourceFile> files;
    files.reserve(loaded_.size());
    for (const ListedFile* listed : loaded_) files.push_back(listed->file);
    const SourcePositions from_the_start;
    ThreadPool pool(pipeline_.settings.threads);
    ChunkHasher hasher(rules_, pool, std::bind_front(&FileComparison::take, this));
    Feed feed(*pipeline_.source, files, from_the_start, pipeline_.rules.limits, stop_);
    while (std::optional<Piece> piece = feed.next(pipeline_.settings.chunk_bytes)) {
      if (piece->error) report_unreadable(*piece->file, *piece->error);
      if (!piece->chunk) continue;
      hasher.add(piece->file->stream, *std::move(piece->chunk),
                 static_cast<std::uint32_t>(piece->file - files.data()));
    }
    hasher.finish();
  }

  void take(HashedChunk chunk) {
    const SourceFile& file = loaded_[chunk.origin]->file;
    if (chunk.error) report_unreadable(file, chunk.error->at(display_name(file)));
    for (const Deadletter& deadletter : chunk.deadletters) {
      if (tables_.contains(deadletter.table)) ++result(deadletter.table).counts.deadlettered;
    }
    for (auto& [name, batches] : chunk.tables) {
      if (!tables_.contains(name)) {
        unloaded_[name].emplace(display_name(file), FileFinding::kDiffers);
        continue;
      }
      const std::uint32_t share = share_of(name, file.id);
      const std::uint64_t salt =
          Checksum::of(name) + (tables_.at(name).rules.records_files ? file.id : kNoFile);
      for (HashedRows& batch : batches) {
        for (RowDigest& row : batch.digests) assign(row, share, salt);
        shares_[share].decoded += std::ssize(batch.digests);
        shares_[share].found.equal += std::ssize(batch.digests);
        source_.add(batch.digests);
      }
    }
  }

  /// It runs beside read_files(), which adds shares.
  void read_tables(const std::stop_token& stop) {
    for (const auto& [name, table] : tables_) {
      const auto& shares = recorded_shares_.at(name);
      const std::uint64_t salt = Checksum::of(name);
      table.mirror->read(rules_.hashers.at(name), stop, [&](HashedRows batch) {
        const auto ids = std::dynamic_pointer_cast<arrow::Int64Array>(
            batch.rows->GetColumnByName(std::string(kFileIdColumn)));
        for (auto&& [index, row] : std::views::enumerate(batch.digests)) {
          const bool has_id = table.rules.records_files && ids && ids->IsValid(index);
          auto share = shares.find(has_id ? ids->Value(index) : kNoFile);
          if (share == shares.end()) share = shares.find(kNoFile);
          assign(row, share->second, salt + share->first);
        }
        mirror_.add(batch.digests);
      });
    }
  }

  void report_unreadable(const SourceFile& file, const Error& cause) {
    if (!unreadable_.insert(file.id).second) return;
    ComparedTable& table = result(file.stream);
    name_file(table, display_name(file), FileFinding::kUnreadable);
    if (table.faults.size() < kMostNamed) table.cannot_check(cause);
  }

  /// What a sync has yet to follow, and the files that have gone.
  void report_unloaded() {
    for (const Error& failure : inventory_.failures) result(pipeline_.name).cannot_check(failure);
    for (const auto& [file, state, record] : inventory_.files) {
      if (state == FileState::kSame || state == FileState::kUnreadable) continue;
      unloaded_[file.stream].emplace(display_name(file), state == FileState::kNew
                                                             ? FileFinding::kNotLoaded
                                                             : FileFinding::kModified);
    }
    const FileRules& rules = pipeline_.source->rules();
    for (const auto& [key, record] : inventory_.gone) {
      if (!record.has_records || !tables_.contains(record.stream)) continue;
      const bool must_go = (rules.removes_deleted && !inventory_.skipped.contains(key)) ||
                           pipeline_.rules.policy_of(record.stream) == WritePolicy::kReplaceTable;
      if (must_go) unloaded_[record.stream].emplace(without_marks(key), FileFinding::kGone);
      gone_[record.stream].push_back(without_marks(key));
    }
    for (const auto& [name, files] : unloaded_) {
      ComparedTable& table = result(name);
      for (const auto& [path, finding] : files) name_file(table, path, finding);
      table.differs(fmt::format("{} does not yet follow {} of its source, such as {}", name,
                                counted(files.size(), "file"), files.begin()->first),
                    ComparedTable::kSyncHint, Cure::kSync);
    }
  }

  void describe_shares() {
    std::map<std::int64_t, const ListedFile*> by_id;
    for (const ListedFile* listed : loaded_) by_id[listed->file.id] = listed;
    for (FileShare& share : shares_) {
      const auto found = by_id.find(share.file);
      if (found == by_id.end()) continue;
      const ListedFile& listed = *found->second;
      share.path = display_name(listed.file);
      share.is_read = !unreadable_.contains(share.file);
      share.has_other_rows = listed.record.has_overwritten_rows || listed.record.has_unknown_rows;
    }
  }

  void conclude(const std::string& name, const LoadedTable& loaded, std::int64_t rejected) {
    std::vector<const FileShare*> shares;
    for (const std::uint32_t index : loaded.shares | std::views::values) {
      shares.push_back(&shares_[index]);
    }
    ComparedTable& table = result(name);
    sum_shares(shares, loaded.rules, rejected, table);
    for (const std::string& path : gone_[name]) name_file(table, path, FileFinding::kGone);
    if (table.faults.empty() && table.counts.equal == 0 && table.counts.unchecked > 0) {
      table.cannot_check({ErrorKind::kSource, table.notes.front(),
                          "Leave out --source, to check its counts alone."});
    }
  }

  const Pipeline& pipeline_;
  const std::stop_token& stop_;
  TableReader reader_;
  WalState wal_;
  SourcePositions positions_;
  std::map<std::string, LoadedTable> tables_;
  Inventory inventory_;
  std::vector<const ListedFile*> loaded_;
  HashingRules rules_;
  std::vector<FileShare> shares_;
  /// LoadedTable::shares as they were before any file was read.
  std::map<std::string, std::map<std::int64_t, std::uint32_t>> recorded_shares_;
  DigestSet source_;
  DigestSet mirror_;
  std::set<std::int64_t> unreadable_;
  /// These are by table.
  std::map<std::string, std::map<std::string, FileFinding>> unloaded_;
  std::map<std::string, std::vector<std::string>> gone_;
  std::map<std::string, ComparedTable> results_;
};

}  // namespace

std::vector<ComparedTable> compare_files(const Pipeline& pipeline, const Verification& counts) {
  return FileComparison(pipeline).run(counts);
}

}  // namespace skippr

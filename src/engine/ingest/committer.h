#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <set>

#include "decode/decoder.h"
#include "engine/ingest/deadletter_keys.h"
#include "engine/ingest/deadletters.h"
#include "engine/ingest/pending.h"
#include "engine/pipeline.h"
#include "engine/report.h"

namespace skippr {

class CommitSplitting;
class ThreadPool;

/// What another process made of a stretch of the source: segments for the next commit.
struct ForeignRows {
  /// The schemas that it began with, and those that it left the tables with that its records met.
  std::shared_ptr<const Schemas> base;
  Schemas schemas;
  /// See Committer::needs_exact_base().
  bool needs_exact_base = false;
  /// Of those tables, and of any deadletters.
  std::map<std::string, ForeignSegments> tables;
  Tally tally;
};

/// Segments of one table that are not committed yet.
struct WrittenRows {
  Schema schema;
  std::vector<Segment> segments;
};

/// Takes decoded chunks in source order, and turns them into commits.
///
/// What it is given stays tentative until settle(), and discard() undoes it, schema changes
/// included. That is how a file that proves damaged at its last byte contributes nothing. While
/// tentative rows fit in memory they are simply held; once they do not, everything before them is
/// committed and they get a CommitGroup to themselves, which can be dropped.
///
/// When add() or settle() commits, it returns with no group open, so that its caller can deliver.
/// Only replace_table() commits and opens the next group at once.
class Committer {
 public:
  /// Gets what was committed, and the stored schemas that its tables had before. It may only read
  /// the WAL.
  using OnCommit = std::function<void(Tally, const std::map<std::string, Schema>& before)>;

  /// All references must outlive the committer.
  Committer(const Pipeline& pipeline, const DecodeRules& rules, CommitTarget& wal, ThreadPool& pool,
            Schemas schemas, OnCommit on_commit);
  Committer(const Committer&) = delete;
  Committer& operator=(const Committer&) = delete;
  /// Drops whatever was not committed.
  ~Committer();

  const DecodeRules& rules() const { return rules_; }

  /// The schemas after all that was added.
  const std::shared_ptr<const Schemas>& schemas() const { return tentative_schemas_; }

  /// Gives a table the schema to go on from, for good: discard() does not take it back.
  void introduce(const std::string& table, Schema schema);

  /// Has the table's next records make its schema anew. It is tentative.
  void forget_schema(const std::string& table);

  /// Whether a chunk that was decoded under earlier schemas stands. See reconcile().
  bool accepts(const DecodedChunk& decoded) const;

  /// Counts the discards that took back a schema. Nothing that was decoded before one stands.
  std::int64_t discards() const { return discards_; }

  /// Adds a chunk of `file` that it accepts. Rows that are replayed come with their deadletter's
  /// `place`, as in DeadletterKeys.
  void add(DecodedChunk decoded, const SourceFile& file, const Chunk& chunk,
           std::optional<std::int64_t> place = std::nullopt);

  /// Gives `table` a segment in the next commit even if it gets no rows, since a sink learns of new
  /// columns only from a segment. It is tentative.
  void publish_columns(const std::string& table);

  /// The same, unless the table has had a segment before or has no column that a sink could hold.
  void publish_if_new(const std::string& table);

  DeadletterKeys& deadletter_keys() { return deadletter_keys_; }

  /// One that recurs is counted, but not kept a second time.
  ExpectedDeadletters expected_deadletters;

  /// Whether anything so far would have come out differently under more columns or tables.
  bool needs_exact_base() const { return needs_exact_base_; }

  /// The WAL's tables, without their segments, with the schemas that the next commit would store.
  WalState outline();

  /// Like accepts() and add(), for rows that began from schemas() and outline() at some time. A
  /// committer takes rows in only one of the two ways.
  bool adopt(const ForeignRows& rows);

  /// Keeps what is tentative, to be committed with the source positions and replay marks in
  /// `progress`. Commits if one is due.
  void settle(Commit progress);

  void discard();

  /// From here on the journal holds the rows of small commits.
  void expect_trickle() { expects_trickle_ = true; }

  /// From here on large commits follow the layout of their tables, where CommitSplitting allows.
  void split_large_commits();
  /// Takes that back. No group may be open.
  void keep_commits_whole();

  /// From here on only a call of commit() commits, and after discard() there must be none.
  void make_atomic() { atomic_ = true; }
  bool is_atomic() const { return atomic_; }

  /// Whether rows have been written that are not committed. Nothing else may commit meanwhile.
  bool has_open_group() const { return group_ != nullptr; }

  /// Has the rows of `table` that follow, up to the next commit, take the place of all before them.
  /// It is tentative too. With `afresh` the table's stored columns go as well.
  void replace_table(const std::string& table, bool afresh = false);

  /// Has the next commit's rows of `table` replace the partitions that they fall in.
  void replace_partitions(const std::string& table);

  /// Has the next commit take the earlier rows of these files out of `table`.
  void replace_files(const std::string& table, std::vector<std::int64_t> ids);

  /// Adds to what is tentative, as settle() and add() do.
  void amend(Commit progress, Tally tally);

  /// Hears of each table that is about to get rows.
  std::function<void(const std::string& table)> on_table;

  /// Commits all that is settled, unless that has been done to make room for tentative rows.
  void commit();

  // Of what is not committed, whether or not it is settled.
  /// The rows of `table` that are in memory, in order. They are later than any in segments.
  std::vector<Rows> rows_in_memory(const std::string& table) const;
  /// Ends the segments that `table` has so far, if it has any.
  std::optional<WrittenRows> written_rows(const std::string& table);

  const Tally& tentative_tally() const { return tentative_.tally; }

  // Of what is settled, but not yet committed.
  const SourcePositions& positions() const { return settled_.progress.positions; }
  const Tally& tally() const { return settled_.tally; }
  /// All the rows that a table is about to get. It writes them out.
  WrittenRows finish_table(const std::string& table);
  /// How many of its rows a table that merges would keep. It writes them out to tell.
  std::int64_t count_winners(const std::string& table);

 private:
  struct Stretch {
    PendingRows rows;
    Tally tally;
    std::int64_t source_bytes = 0;
    Commit progress;
    std::map<std::string, WritePolicy> replaced;
    std::map<std::string, std::vector<std::int64_t>> replaced_files;
  };

  void add_deadletters(std::vector<Deadletter> deadletters, std::span<const std::string> prints,
                       const SourceFile& file, const Chunk& chunk);
  void enter_table(const std::string& table);
  void stay_within_memory();
  void make_group_tentative();
  CommitGroup& group();
  void open_group(bool in_journal);
  void mark_group_as_large();
  std::optional<std::int64_t> loaded_at() const;
  void write_settled();
  void mark_replacements();
  Provenance settled_provenance() const;
  std::vector<std::string> count_spilled_rows(const PendingRows& rows);
  void spill(PendingRows& rows);
  void finish_spill();

  const Pipeline& pipeline_;
  const DecodeRules& rules_;
  CommitTarget& wal_;
  ThreadPool& pool_;
  OnCommit on_commit_;

  bool atomic_ = false;
  bool expects_trickle_ = false;
  bool needs_exact_base_ = false;
  std::int64_t discards_ = 0;
  DeadletterKeys deadletter_keys_;
  Stretch tentative_;
  std::shared_ptr<const Schemas> tentative_schemas_;
  Stretch settled_;
  std::shared_ptr<const Schemas> settled_schemas_;
  std::chrono::steady_clock::time_point last_commit_ = std::chrono::steady_clock::now();

  /// Null if no commit is split.
  std::unique_ptr<CommitSplitting> splitting_;
  std::unique_ptr<CommitGroup> group_;
  std::int64_t group_began_ = 0;
  /// How many rows have been spilled to the open segment of each table.
  std::map<std::string, std::int64_t> spilled_rows_;
  /// The group holds tentative rows, and no others.
  bool group_is_tentative_ = false;
  /// Encodes into the group, on a thread of its own so that reading goes on meanwhile.
  std::future<void> spilling_;
};

}  // namespace skippr

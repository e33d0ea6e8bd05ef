#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "wal/commit_target.h"

namespace skippr {

class ParquetWriter;
class SegmentSplitter;
class ThreadPool;

/// Finished segments of one table, which another process wrote for a group's commit.
struct ForeignSegments {
  /// The version of the table's schema that it went on from, and the schema that it ended with.
  int began_at = 0;
  Schema schema;
  std::vector<Segment> segments;
};

/// Rows that take effect together or not at all, however many there are: they go to segment files
/// as they come, and close() names the files in one journal transaction. A group that is dropped
/// removes its files, and recovery removes those of one that a crash left open.
///
/// A WAL has one open group at a time, used by one thread at a time.
class CommitGroup {
 public:
  /// Unwritten row groups are held to about `memory_budget` bytes. `wal` and `pool` must outlive
  /// the group.
  CommitGroup(CommitTarget& wal, ThreadPool* pool, std::int64_t memory_budget);
  CommitGroup(const CommitGroup&) = delete;
  CommitGroup& operator=(const CommitGroup&) = delete;
  ~CommitGroup();

  std::int64_t number() const { return commit_.number; }

  /// Has the journal hold the rows, which must be few. Call it before write(), and never replace.
  void hold_in_journal() { holds_ = true; }

  /// Returns null for a table whose rows are to stay in their order.
  using MakeSplitter =
      std::function<std::unique_ptr<SegmentSplitter>(const std::string& table, const Schema&)>;

  /// From here on, a table's rows go to a splitter if `make` gives one, and are encoded only when
  /// its segments are finished.
  void split_with(MakeSplitter make) { make_splitter_ = std::move(make); }

  /// Makes `draft` the table's schema and adds `batches`, whose columns match it by name.
  void write(const std::string& table, const Schema& draft,
             std::span<const std::shared_ptr<arrow::RecordBatch>> batches);

  /// The schemas of the tables that have been written to.
  const std::map<std::string, Schema>& schemas() const { return schemas_; }

  /// Whether `foreign` can be read under `draft`. It cannot if its writer gave a column another id
  /// than that column has got here.
  bool can_adopt(const std::string& table, const Schema& draft,
                 const ForeignSegments& foreign) const;

  /// Like write(), for such segments. They must be durable, and their names sort after all so far.
  void adopt(const std::string& table, const Schema& draft, const ForeignSegments& foreign);

  /// Forgets the rows written to `table` so far. With `afresh` it forgets the columns too, so that
  /// those of the next draft all get new ids.
  void start_over(const std::string& table, bool afresh);

  /// Has the rows of a table that has been written to displace earlier ones. Nothing more may be
  /// written to it.
  void replace(const std::string& table, const Replacement& replacement);

  /// Those of the table's rows so far. Later rows go to others.
  std::vector<Segment> finish_segments(const std::string& table);

  /// Commits the rows with the positions, marks, provenance and counts in `progress`. On return
  /// all of it is durable.
  void close(Commit progress);

 private:
  struct OpenSegment {
    Segment segment;
    std::shared_ptr<arrow::Schema> schema;
    std::unique_ptr<ParquetWriter> writer;
  };
  struct SplitRows {
    std::unique_ptr<SegmentSplitter> splitter;
    /// That of its last rows.
    int schema_version = 0;
  };

  Schema latest_schema(const std::string& table) const;
  Schema& staged_schema(const std::string& table);
  Schema schema_after(const std::string& table, const Schema& draft,
                      const ForeignSegments& foreign) const;
  const Schema& stage_schema(const std::string& table, const Schema& draft);
  Segment begin_segment(const std::string& table, int schema_version);
  ParquetWriter& writer_for(const std::string& table, const Schema& schema,
                            const std::shared_ptr<arrow::Schema>& columns);
  SegmentSplitter* splitter_for(const std::string& table, const Schema& schema);
  void finish(const std::string& table);
  void stay_within_budget();

  CommitTarget& wal_;
  ThreadPool* pool_;
  std::int64_t memory_budget_;
  Commit commit_;
  std::map<std::string, Schema> schemas_;
  /// No table is in both of these.
  std::map<std::string, OpenSegment> open_;
  std::map<std::string, SplitRows> split_;
  MakeSplitter make_splitter_;
  /// To remove unless the commit may have happened.
  std::vector<std::string> files_;
  int segments_begun_ = 0;
  bool holds_ = false;
};

}  // namespace skippr

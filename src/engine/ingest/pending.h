#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connector/source.h"
#include "decode/formats/chunk.h"
#include "schema/schema.h"
#include "wal/commit_group.h"

namespace skippr {

/// Decoded rows that are still in memory.
class PendingRows {
 public:
  /// `schema` must be the table's latest.
  void add(const std::string& table, std::shared_ptr<const Schema> schema,
           std::vector<Rows> batches, const SourceFile& file = {});

  /// Takes over rows that come after these.
  void append(PendingRows later);

  /// Forgets the rows of `table`, and keeps only that it has `schema`.
  void start_over(const std::string& table, std::shared_ptr<const Schema> schema);

  /// In order. They match the table's latest schema by name.
  std::span<const Rows> of(const std::string& table) const;

  /// About how much memory they take.
  std::int64_t bytes() const { return bytes_; }
  bool empty() const { return tables_.empty(); }

  /// The cells, nulls included, that these rows and the `held` ones would have in these tables.
  std::int64_t count_cells(std::span<const HeldRows> held) const;

  /// Encodes the rows into `group`. It fills in their files' ids, and with a `loaded_at` time the
  /// other metadata columns too.
  void write_to(CommitGroup& group, std::optional<std::int64_t> loaded_at) &&;

 private:
  struct Table {
    std::shared_ptr<const Schema> schema;
    std::vector<Rows> batches;
    /// One for each batch.
    std::vector<std::string> source_uris;
    std::vector<std::int64_t> file_ids;
  };

  std::map<std::string, Table> tables_;
  std::int64_t bytes_ = 0;
};

/// About how much memory the chunk takes.
std::int64_t size_of(const Chunk& chunk);

/// What to tell the user of a stretch of input, once it is committed.
struct Tally {
  static constexpr std::size_t kMaxExamples = 5;

  RecordCounts counts;
  std::map<std::string, std::int64_t> rows;
  std::int64_t cut_times = 0;
  std::int64_t error_cells = 0;
  /// The first few deadletters, as "file:line: reason".
  std::vector<std::string> examples;
  /// What replacements took out of the tables, as in RowChanges.
  std::int64_t replaced = 0;
  std::int64_t removed = 0;

  // These are for the commit, and not for the user.

  std::map<RowOrigin, std::int64_t> rows_by_origin;
  std::map<RowOrigin, std::int64_t> deadletters_by_origin;
  /// The fingerprints of the deadletters that the WAL had already.
  std::set<std::string> recurring;

  void append(Tally later);
};

}  // namespace skippr

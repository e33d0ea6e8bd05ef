#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "decode/formats/chunk.h"
#include "schema/schema.h"
#include "wal/commit_group.h"

namespace skippr {

/// Decoded rows that are still in memory.
class PendingRows {
 public:
  /// `schema` must be the table's latest.
  void add(const std::string& table, std::shared_ptr<const Schema> schema,
           std::vector<Rows> batches, const std::string& source_uri);

  /// Takes over rows that come after these.
  void append(PendingRows later);

  /// Forgets the rows of `table`, and keeps only that it has `schema`.
  void start_over(const std::string& table, std::shared_ptr<const Schema> schema);

  /// About how much memory they take.
  std::int64_t bytes() const { return bytes_; }
  bool empty() const { return tables_.empty(); }

  /// Encodes the rows into `group`. With a `loaded_at` time it fills the metadata columns too.
  void write_to(CommitGroup& group, std::optional<std::int64_t> loaded_at) &&;

 private:
  struct Table {
    std::shared_ptr<const Schema> schema;
    std::vector<Rows> batches;
    /// One for each batch.
    std::vector<std::string> source_uris;
  };

  std::map<std::string, Table> tables_;
  std::int64_t bytes_ = 0;
};

/// What to tell the user of a stretch of input, once it is committed.
struct Tally {
  static constexpr std::size_t kMaxExamples = 5;

  RecordCounts counts;
  std::map<std::string, std::int64_t> rows;
  std::int64_t cut_times = 0;
  /// The first few deadletters, as "file:line: reason".
  std::vector<std::string> examples;

  void append(Tally later);
};

}  // namespace skippr

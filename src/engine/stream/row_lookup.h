#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/ingest/committer.h"
#include "engine/table_reader.h"
#include "sql/remote_access.h"

namespace skippr {

/// Finds the latest rows of some keys in a table that merges: in a committer's memory, in the
/// segments that it has yet to commit, in the WAL or in the sink.
class RowLookup {
 public:
  /// The arguments must outlive it.
  RowLookup(const Pipeline& pipeline, Committer& committer)
      : pipeline_(pipeline), committer_(committer) {}

  /// False if the pipeline's sink cannot be read back.
  bool is_possible();

  struct Found {
    std::vector<Rows> batches;
    /// By RowKey::key, each row's place among all of those.
    std::unordered_map<std::string, std::int64_t> places;
  };

  /// `columns` are some top-level ones of the committer's schema for the table, with all that have
  /// a part in the merge. The rows of `keys` and those that are found have these. It gives up once
  /// those take more than `max_bytes`.
  std::optional<Found> lookup(const std::string& table, const Rows& keys, const Schema& columns,
                              std::int64_t max_bytes);

 private:
  class Search;

  TableReader& reader();
  std::unique_ptr<sql::Database> open_database(const sql::RemoteFolders& folders) const;
  void scan(const sql::TableView& table, Search& search);

  const Pipeline& pipeline_;
  Committer& committer_;
  std::optional<TableReader> reader_;
  std::optional<bool> is_possible_;
  /// Kept between look-ups in local files.
  std::unique_ptr<sql::Database> database_;
};

}  // namespace skippr

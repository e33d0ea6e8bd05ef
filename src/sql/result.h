#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "sql/database.h"
#include "sql/snapshot.h"

namespace skippr::sql {

/// The rows of one query, streamed. It keeps its snapshots readable until it is destroyed.
class Result {
 public:
  /// Runs `sql` with each table as `<pipeline>.<table>`. A pipeline's only namespace also goes by
  /// the pipeline's name, and the tables of a lone pipeline need no prefix.
  Result(std::vector<Snapshot> snapshots, const std::string& sql, const DatabaseOptions& options,
         std::stop_token stop);

  std::shared_ptr<arrow::Schema> schema() const { return database_.schema(); }

  /// Null at the end.
  std::shared_ptr<arrow::RecordBatch> next() { return database_.next(); }

 private:
  /// The SELECT for a table, which has that index among those of all snapshots.
  using Definition = std::function<std::string(const TableView&, std::size_t)>;

  /// Narrows the tables to the columns that `sql` reads, where those can be told, since a view
  /// costs by its columns times its files.
  void drop_unread_columns(const std::string& sql);

  /// What `sql` wants of each table, by index, or none if that is unknown.
  std::vector<Filter> find_filters(const std::string& sql);

  void create_views(const Definition& select);

  std::vector<Snapshot> snapshots_;
  Database database_;
};

/// Whether `name` may be an identifier in `sql`. It errs towards yes.
bool mentions(std::string_view sql, std::string_view name);

}  // namespace skippr::sql

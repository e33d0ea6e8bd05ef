#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "sources/postgres/table_writer.h"

namespace skippr::postgres::source {

struct CopyJob {
  Route route;
  /// Follows the table's name in a SELECT, as in "WHERE id > 7".
  std::string clauses;
  /// The copy takes the place of the rows that were loaded before.
  bool replaces = false;
  /// What becomes of the table's columns if so.
  Columns columns = Columns::kKept;
};

/// The clauses of a copy for `discover`.
inline constexpr const char* kSampleClauses = "LIMIT 100";

/// Streams tables into the intake, all as they were at one moment. It settles nothing. A table
/// that the server refuses to give throws StreamError.
class Copier {
 public:
  /// The moment is now, or that of an `exported` snapshot, which is at `point` in the log.
  Copier(const Settings& settings, Intake& intake, const std::string& exported = {}, Lsn point = 0);

  /// It sees the tables' definitions at that moment too.
  Catalog& catalog() { return catalog_; }

  Lsn point() const { return point_; }

  /// Gives its numbers with no precision the types that they need at that moment.
  void measure_numbers(Route& route);

  void queue(CopyJob job) { jobs_.push_back(std::move(job)); }

  /// Copies a few megabytes. True once all that was queued is handed over.
  bool copy_some();

 private:
  void lock_tables();
  void start(const CopyJob& job);
  void copy_rows();

  Intake& intake_;
  Lsn point_;
  std::unique_ptr<Connection> session_;
  Transaction moment_;
  Catalog catalog_;
  std::deque<CopyJob> jobs_;
  bool has_locks_ = false;
  /// Set while the first job is under way.
  std::optional<TableWriter> writer_;
};

}  // namespace skippr::postgres::source

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sources/postgres/copy_job.h"
#include "sources/postgres/table_writer.h"

namespace skippr::postgres::source {

class ScanReader;

/// Streams tables into the intake, all as they were at one moment. It settles nothing. A table
/// that the server refuses to give throws StreamError.
class Copier {
 public:
  /// The moment is now, or that of an `exported` snapshot, which is at `point` in the log.
  /// `settings` must outlive the copier.
  Copier(const Settings& settings, Intake& intake, const std::string& exported = {}, Lsn point = 0);
  ~Copier();

  /// It sees the tables' definitions at that moment too.
  Catalog& catalog() { return catalog_; }

  Lsn point() const { return point_; }

  /// Gives its numbers with no precision the types that they need at that moment.
  void measure_numbers(Route& route);

  /// Comes before any copying.
  void queue(CopyJob job) { jobs_.push_back(std::move(job)); }

  /// Copies a few megabytes. True once all that was queued is handed over.
  bool copy_some();

 private:
  void open_reader();
  void start(const CopyJob& job);
  void copy_rows(const CopyJob& job);

  const Settings& settings_;
  Intake& intake_;
  Lsn point_;
  std::unique_ptr<Connection> session_;
  Transaction moment_;
  Catalog catalog_;
  std::vector<CopyJob> jobs_;
  std::unique_ptr<ScanReader> reader_;
  /// Set while a job is under way.
  std::optional<TableWriter> writer_;
};

}  // namespace skippr::postgres::source

// How a copy is divided into COPY statements, which sessions that share a snapshot can run at once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sources/postgres/copy_job.h"

namespace skippr::postgres::source {

/// The rows that a job takes from its table, or from one partition of it. They are those of its
/// *pieces*, which are ranges of pages, in order.
struct Scan {
  const CopyJob* job = nullptr;
  std::optional<TableName> partition;
  /// Any session with the snapshot reads the same rows, and each piece is small.
  bool is_shared = false;
  std::int64_t pieces = 1;
  /// The length of every piece but the last.
  std::int64_t piece_pages = 0;
  /// What it takes on the server's disk, and how many locks, with those of its indexes.
  std::int64_t bytes = 0;
  int locks = 0;

  const TableName& relation() const { return partition ? *partition : job->route.table; }

  std::string copy_statement(std::int64_t piece) const;
};

/// A piece takes about this much of the server's disk.
inline constexpr std::int64_t kPieceBytes = 4 << 20;

/// One or more scans for each job, in order. The jobs must outlive them.
std::vector<Scan> plan_scans(Connection& session, std::span<const CopyJob> jobs);

/// Readies a session's transaction for these scans. It fixes the order of their rows, and locks
/// their tables. Throws kRetryable if one is no longer what the snapshot shows.
void prepare_scans(Connection& session, std::span<const Scan> scans);

/// Throws kRetryable if the name that the session has just read by stands for another table, which
/// can happen since no lock keeps a schema from being renamed.
void require_same_name(Connection& session, const Scan& scan);

}  // namespace skippr::postgres::source

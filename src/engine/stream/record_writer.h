#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/session.h"

namespace skippr {

/// A Session::write() that its caller pushes records into. They commit together or not at all.
/// For one thread at a time. A call throws whatever has ended the run, and then none may follow.
class RecordWriter {
 public:
  /// Starts the run, which the hooks' stop must end before the writer is destroyed uncommitted.
  /// Without a `name` the table has the pipeline's.
  RecordWriter(Session session, const std::optional<std::string>& name, RunHooks hooks);

  /// Returns once the run has the lease and has taken all that was added.
  void wait_until_ready();

  /// One JSON object to a line.
  void add_lines(std::string text);
  void add_rows(const Rows& rows);

  /// Commits and delivers. Once the records are durable nothing fails the call, since its caller
  /// would write them again: the hooks' on_failure is told, and the report has them as pending.
  SyncReport commit();

  /// What is durable. For after commit(), even if that was interrupted.
  const RecordCounts& committed() const { return committed_; }

 private:
  class Outlet;

  /// Sets one of the flags below.
  void announce(bool& fact);
  void hand_over(Chunk chunk, std::int64_t records);

  Origin origin_;
  std::function<void(const Error&)> on_failure_;
  /// The run's thread sets it.
  RecordCounts committed_;
  std::int64_t records_ = 0;
  std::int64_t bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Chunk> waiting_;
  bool has_begun_ = false;
  bool is_complete_ = false;
  bool has_ended_ = false;
  /// Last, since destroying it waits for the run.
  std::future<SyncReport> run_;
};

}  // namespace skippr

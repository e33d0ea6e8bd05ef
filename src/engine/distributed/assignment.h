#pragma once

#include <span>

#include "engine/distributed/messages.h"
#include "engine/distributed/workers.h"
#include "engine/writing_run.h"

namespace skippr {

/// A task for `run`, with its config and the entries of `files` in `positions`.
Task make_task(TaskKind kind, const WritingRun& run, std::span<const SourceFile> files,
               const SourcePositions& positions);

/// A task that has been given to a run's workers. Dropping it cancels it.
class Assignment {
 public:
  /// `run` must outlive it.
  Assignment(const WritingRun& run, const Task& task)
      : run_(run), ticket_(run.workers->submit(encode(task))) {}
  Assignment(const Assignment&) = delete;
  Assignment& operator=(const Assignment&) = delete;
  ~Assignment() { run_.workers->cancel(ticket_); }

  bool is_done() const { return run_.workers->is_done(ticket_); }

  /// Waits for the outcome. Only once.
  TaskOutcome await() { return decode_outcome(run_.workers->await(ticket_, run_.hooks.stop)); }

 private:
  const WritingRun& run_;
  Workers::Ticket ticket_;
};

/// Throws the outcome's error, or else logs its warnings.
void log_warnings(const TaskOutcome& outcome, const Logger& log);

}  // namespace skippr

#include "io/task_group.h"

#include <utility>

#include <arrow/util/task_group.h>

#include "io/arrow_status.h"
#include "io/thread_pool.h"

namespace skippr {

TaskGroup::TaskGroup(ThreadPool* pool)
    : tasks_(pool != nullptr ? arrow::internal::TaskGroup::MakeThreaded(pool->executor())
                             : arrow::internal::TaskGroup::MakeSerial()) {}

void TaskGroup::run(const std::function<void()>& start) {
  attempt(start);
  check(tasks_->Finish(), "start a task", ErrorKind::kRetryable);
  if (failure_) std::rethrow_exception(failure_);
}

void TaskGroup::spawn(std::move_only_function<void()> task) {
  tasks_->Append([this, task = std::move(task)] mutable {
    attempt(std::move(task));
    return arrow::Status::OK();
  });
}

void TaskGroup::attempt(std::move_only_function<void()> task) try { task(); } catch (...) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

}  // namespace skippr

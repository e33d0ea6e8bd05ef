#include "io/task_group.h"

#include <memory>
#include <utility>

#include "io/thread_pool.h"

namespace skippr {

void TaskGroup::run(const std::function<void()>& start) {
  attempt(start);
  std::unique_lock lock(mutex_);
  all_ended_.wait(lock, [this] { return unended_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void TaskGroup::spawn(std::move_only_function<void()> task) {
  if (pool_ == nullptr) {
    attempt(std::move(task));
    return;
  }
  const auto end = [](TaskGroup* group) {
    const std::scoped_lock lock(group->mutex_);
    if (--group->unended_ == 0) group->all_ended_.notify_one();
  };
  {
    const std::scoped_lock lock(mutex_);
    ++unended_;
  }
  // The task has ended when this goes, whether it has run or the pool could not take it.
  std::unique_ptr<TaskGroup, decltype(end)> group(this);
  auto job = [group = std::move(group), task = std::move(task)] mutable {
    group->attempt(std::move(task));
  };
  pool_->spawn(ThreadPool::Priority::kHigh, std::move(job));
}

void TaskGroup::attempt(std::move_only_function<void()> task) try { task(); } catch (...) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

}  // namespace skippr

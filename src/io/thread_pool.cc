#include "io/thread_pool.h"

#include <tuple>

#include <arrow/util/thread_pool.h>
#include <sched.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

ThreadPool::ThreadPool(int threads)
    : pool_(check(arrow::internal::ThreadPool::Make(threads > 0 ? threads : usable_cores()),
                  "start threads", ErrorKind::kRetryable)) {}

ThreadPool::~ThreadPool() { std::ignore = pool_->Shutdown(/*wait=*/false); }

int ThreadPool::size() const { return pool_->GetCapacity(); }

arrow::internal::Executor* ThreadPool::executor() const { return pool_.get(); }

void ThreadPool::spawn(std::move_only_function<void()> task) {
  check(pool_->Spawn(arrow::internal::TaskHints{.priority = 1}, std::move(task)), "start a task",
        ErrorKind::kRetryable);
}

}  // namespace skippr

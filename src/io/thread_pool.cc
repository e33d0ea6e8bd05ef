#include "io/thread_pool.h"

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include <sched.h>

#include "base/error.h"

namespace skippr {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

class ThreadPool::Workers {
 public:
  using Job = std::move_only_function<void()>;

  Workers(int size, std::chrono::milliseconds idle_timeout)
      : idle_timeout_(idle_timeout), slots_(size) {}

  int size() const { return static_cast<int>(slots_.size()); }

  void add(Priority priority, Job job) {
    {
      const std::scoped_lock lock(mutex_);
      if (is_closed_) throw Error(ErrorKind::kInterrupted, "interrupted");
      if (queued() >= idle_) start_thread();
      (priority == Priority::kHigh ? high_ : low_).push_back(std::move(job));
    }
    changed_.notify_one();
  }

  void close() {
    {
      const std::scoped_lock lock(mutex_);
      is_closed_ = true;
    }
    changed_.notify_all();
    for (Slot& slot : slots_) slot.thread = {};
  }

 private:
  /// A thread that has ended is joined when its slot is used again.
  struct Slot {
    std::jthread thread;
    bool is_running = false;
  };

  std::size_t queued() const { return high_.size() + low_.size(); }

  void start_thread() try {
    const auto free = std::ranges::find(slots_, false, &Slot::is_running);
    if (free == slots_.end()) return;
    free->thread = std::jthread([this, &slot = *free] { work(slot); });
    free->is_running = true;
  } catch (const std::system_error& error) {
    // One thread is enough to get through the queue.
    if (std::ranges::any_of(slots_, &Slot::is_running)) return;
    throw Error(ErrorKind::kRetryable, std::string("cannot start a thread: ") + error.what());
  }

  void work(Slot& slot) {
    while (Job job = take(slot)) job();
  }

  /// Empty if the thread must end.
  Job take(Slot& slot) {
    std::unique_lock lock(mutex_);
    ++idle_;
    changed_.wait_for(lock, idle_timeout_, [this] { return is_closed_ || queued() > 0; });
    --idle_;
    if (is_closed_ || queued() == 0) {
      slot.is_running = false;
      return nullptr;
    }
    std::deque<Job>& queue = high_.empty() ? low_ : high_;
    Job job = std::move(queue.front());
    queue.pop_front();
    return job;
  }

  std::chrono::milliseconds idle_timeout_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> high_;
  std::deque<Job> low_;
  std::size_t idle_ = 0;
  bool is_closed_ = false;
  std::vector<Slot> slots_;
};

ThreadPool::ThreadPool(int threads, std::chrono::milliseconds idle_timeout)
    : workers_(std::make_unique<Workers>(threads > 0 ? threads : usable_cores(), idle_timeout)) {}

ThreadPool::~ThreadPool() { workers_->close(); }

int ThreadPool::size() const { return workers_->size(); }

void ThreadPool::spawn(Priority priority, std::move_only_function<void()> task) {
  workers_->add(priority, std::move(task));
}

}  // namespace skippr

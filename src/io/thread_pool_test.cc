#include "io/thread_pool.h"

#include <chrono>
#include <future>
#include <latch>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace skippr {
namespace {

TEST(ThreadPool, RunsAsManyTasksAtOnceAsItsSizeAndNoMore) {
  std::latch all_running(3);
  ThreadPool pool(3, std::chrono::hours(1));
  std::vector<std::future<std::thread::id>> tasks(30);
  for (int index = 0; index < 30; ++index) {
    tasks[index] = pool.submit([&all_running, index] {
      if (index < 3) all_running.arrive_and_wait();
      return std::this_thread::get_id();
    });
  }
  std::set<std::thread::id> threads;
  for (auto& task : tasks) threads.insert(task.get());
  EXPECT_EQ(threads.size(), 3);
}

TEST(ThreadPool, StartsTasksByPriorityAndThenInOrder) {
  std::latch all_queued(1);
  std::string order;
  ThreadPool pool(1);
  pool.spawn(ThreadPool::Priority::kHigh, [&] { all_queued.wait(); });
  pool.spawn(ThreadPool::Priority::kLow, [&] { order += 'c'; });
  auto last = pool.submit([&] { order += 'd'; });
  pool.spawn(ThreadPool::Priority::kHigh, [&] { order += 'a'; });
  pool.spawn(ThreadPool::Priority::kHigh, [&] { order += 'b'; });
  all_queued.count_down();
  last.get();
  EXPECT_EQ(order, "abcd");
}

TEST(ThreadPool, LetsAnIdleThreadGoAndStartsAnother) {
  struct AtThreadExit {
    std::promise<void> ended;
    ~AtThreadExit() { ended.set_value(); }
  };
  ThreadPool pool(1, std::chrono::milliseconds(0));
  const auto watch_thread = [] {
    thread_local AtThreadExit watcher;
    return watcher.ended.get_future();
  };
  for (int round = 0; round < 3; ++round) pool.submit(watch_thread).get().wait();
  // Each of these races with the end of the thread that ran the one before.
  for (int n = 0; n < 1000; ++n) EXPECT_EQ(pool.submit([n] { return n; }).get(), n);
}

}  // namespace
}  // namespace skippr

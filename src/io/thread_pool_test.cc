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
  ThreadPool pool(1, std::chrono::milliseconds(0));
  for (int round = 0; round < 3; ++round) {
    std::promise<void> ended;
    const std::future<void> end = ended.get_future();
    pool.submit([ended = std::move(ended)] mutable { ended.set_value_at_thread_exit(); }).get();
    end.wait();
  }
  // Each of these races with the end of the thread that ran the one before.
  for (int n = 0; n < 1000; ++n) EXPECT_EQ(pool.submit([n] { return n; }).get(), n);
}

}  // namespace
}  // namespace skippr

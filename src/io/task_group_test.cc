#include "io/task_group.h"

#include <atomic>

#include <gmock/gmock.h>

#include "io/thread_pool.h"
#include "testing/errors.h"

namespace skippr {
namespace {

TEST(TaskGroup, WaitsForTheTasksOfTasksBeforeItThrows) {
  ThreadPool threads(2);
  for (ThreadPool* pool : {&threads, static_cast<ThreadPool*>(nullptr)}) {
    TaskGroup tasks(pool);
    std::atomic<int> done = 0;
    const auto start = [&] {
      tasks.spawn([] { throw Error(ErrorKind::kSource, "too large"); });
      for (int parent = 0; parent < 100; ++parent)
        tasks.spawn([&] { tasks.spawn([&] { ++done; }); });
    };
    EXPECT_THAT([&] { tasks.run(start); }, testing::fails_with(ErrorKind::kSource, "too large"));
    EXPECT_EQ(done, 100);
  }
}

}  // namespace
}  // namespace skippr

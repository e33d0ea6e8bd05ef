#include "rows/sort/task_window.h"

#include <utility>

namespace skippr {

void TaskWindow::run(std::int64_t bytes, std::move_only_function<void()> task) {
  if (size_.tasks == 1) {
    task();
    return;
  }
  while (!running_.empty() &&
         (std::ssize(running_) >= size_.tasks || bytes_ + bytes > size_.bytes)) {
    finish_oldest();
  }
  running_.emplace_back(std::async(std::launch::async, std::move(task)), bytes);
  bytes_ += bytes;
}

void TaskWindow::finish() {
  while (!running_.empty()) finish_oldest();
}

void TaskWindow::finish_oldest() {
  Running oldest = std::move(running_.front());
  running_.pop_front();
  bytes_ -= oldest.bytes;
  oldest.outcome.get();
}

}  // namespace skippr

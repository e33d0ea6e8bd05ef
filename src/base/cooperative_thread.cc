#include "base/cooperative_thread.h"

#include <utility>

#include "base/error.h"

namespace skippr {

CooperativeThread::~CooperativeThread() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

void CooperativeThread::start(std::function<void()> job) {
  state_ = Job::kAside;
  thread_ = std::jthread([this, work = std::move(job)] {
    try {
      await_turn();
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    set(Job::kEnded);
  });
  give_turn(/*wait=*/true);
}

void CooperativeThread::give_turn(bool wait) {
  if (!is_busy()) return;
  {
    std::unique_lock lock(mutex_);
    if (wait) changed_.wait(lock, [&] { return state_ != Job::kAside; });
    if (state_ == Job::kWantsTurn) {
      state_ = Job::kHasTurn;
      changed_.notify_all();
      changed_.wait(lock, [&] { return state_ != Job::kHasTurn; });
    }
    if (state_ != Job::kEnded) return;
  }
  thread_.join();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void CooperativeThread::aside(const std::function<void()>& slow) {
  set(Job::kAside);
  try {
    slow();
  } catch (...) {
    await_turn();
    throw;
  }
  await_turn();
}

void CooperativeThread::in_turn(const std::function<void()>& brief) {
  await_turn();
  try {
    brief();
  } catch (...) {
    set(Job::kAside);
    throw;
  }
  set(Job::kAside);
}

void CooperativeThread::set(Job state) {
  const std::scoped_lock lock(mutex_);
  state_ = state;
  changed_.notify_all();
}

void CooperativeThread::await_turn() {
  set(Job::kWantsTurn);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_ == Job::kHasTurn || abandoned_; });
  if (abandoned_) throw Error(ErrorKind::kInterrupted, "interrupted");
}

}  // namespace skippr

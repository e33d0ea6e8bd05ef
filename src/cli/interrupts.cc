#include "cli/interrupts.h"

#include <csignal>

#include <pthread.h>

namespace skippr::cli {
namespace {

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

Interrupts::Interrupts() {
  const sigset_t signals = watched_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  watcher_ = std::thread([this] { watch(); });
}

Interrupts::~Interrupts() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  ::pthread_kill(watcher_.native_handle(), SIGINT);
  watcher_.join();
}

void Interrupts::watch() {
  const sigset_t signals = watched_signals();
  for (int received = 0; ::sigwait(&signals, &received) == 0;) {
    const std::scoped_lock lock(mutex_);
    if (closing_) return;
    signal_ = received;
    if (!source_.request_stop()) std::_Exit(128 + received);
  }
}

std::stop_token Interrupts::arm() {
  const std::scoped_lock lock(mutex_);
  source_ = std::stop_source();
  return source_.get_token();
}

void Interrupts::disarm() {
  const std::scoped_lock lock(mutex_);
  source_ = std::stop_source(std::nostopstate);
}

int Interrupts::signal() const {
  const std::scoped_lock lock(mutex_);
  return signal_;
}

}  // namespace skippr::cli

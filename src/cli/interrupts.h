#pragma once

#include <mutex>
#include <stop_token>
#include <thread>

namespace skippr::cli {

/// Turns SIGINT and SIGTERM into a stop request. A second signal ends the process at once, which
/// is as safe as any crash. Make it before any other thread, which inherits the blocked signals.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  /// A token for the next piece of work. With none outstanding, a signal ends the process.
  std::stop_token arm();
  void disarm();

  /// The signal that made the last stop request, or 0.
  int signal() const;

 private:
  void watch();

  mutable std::mutex mutex_;
  std::stop_source source_{std::nostopstate};
  int signal_ = 0;
  bool closing_ = false;
  std::thread watcher_;
};

}  // namespace skippr::cli

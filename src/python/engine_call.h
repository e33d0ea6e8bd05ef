#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/nanobind.h>

#include "base/log.h"

namespace skippr::python {

/// Holds the engine's messages until a thread with the GIL hands them to `logging`, so that no
/// engine thread ever waits for Python.
class LogRelay : public std::enable_shared_from_this<LogRelay> {
 public:
  Logger logger();

  /// Needs the GIL.
  void flush();

 private:
  std::mutex mutex_;
  std::vector<std::pair<LogLevel, std::string>> messages_;
};

/// Lets other threads run Python during `wait`, which must not throw.
void without_gil(const std::function<void()>& wait);

/// Runs `work` on a thread of its own. The caller waits without the GIL, waking to relay messages
/// and to run Python's signal handlers. If one raises, as Ctrl-C does, the work is stopped through
/// `stop` and the exception goes on.
template <typename Work>
auto call_engine(LogRelay& log, std::stop_source& stop, Work work) {
  auto outcome = std::async(std::launch::async, std::move(work));
  try {
    for (bool done = false; !done;) {
      without_gil([&] {
        done = outcome.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
      });
      log.flush();
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    }
  } catch (...) {
    without_gil([&] {
      stop.request_stop();
      outcome.wait();
    });
    throw;
  }
  return outcome.get();
}

}  // namespace skippr::python

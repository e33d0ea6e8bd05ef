#include "python/engine_call.h"

#include <unistd.h>

#include "base/text.h"

namespace skippr::python {

Logger LogRelay::logger() {
  return {LogLevel::kDebug, [self = shared_from_this()](LogLevel level, std::string_view message) {
            const std::scoped_lock lock(self->mutex_);
            self->messages_.emplace_back(level, printable(message));
          }};
}

void LogRelay::flush() {
  std::unique_lock lock(mutex_);
  const auto messages = std::exchange(messages_, {});
  lock.unlock();
  for (const auto& [level, message] : messages) {
    const int python_level = 10 * (std::to_underlying(level) + 1);
    nanobind::module_::import_("logging").attr("getLogger")("skippr").attr("log")(
        python_level, "%s", message.c_str());
  }
}

void without_gil(const std::function<void()>& wait) {
  PyThreadState* state = PyEval_SaveThread();
  wait();
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // An exiting Python before 3.14 ends a daemon thread by unwinding it, which C++ frames answer
    // with an abort. Later ones leave it asleep, as this does.
    while (true) ::pause();
  }
}

}  // namespace skippr::python

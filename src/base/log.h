#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace skippr {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

/// Where one Session's messages go. A default Logger drops them. The handler may be called from
/// any thread, and gets users' text as it is: one that writes to a terminal must escape it.
class Logger {
 public:
  using Handler = std::function<void(LogLevel, std::string_view)>;

  Logger() = default;
  Logger(LogLevel threshold, Handler handler)
      : threshold_(threshold), handler_(std::move(handler)) {}

  template <typename... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kDebug, format, std::forward<Args>(args)...);
  }
  template <typename... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kInfo, format, std::forward<Args>(args)...);
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    write(LogLevel::kWarning, format, std::forward<Args>(args)...);
  }

 private:
  template <typename... Args>
  void write(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (handler_ && level >= threshold_) {
      handler_(level, fmt::format(format, std::forward<Args>(args)...));
    }
  }

  LogLevel threshold_ = LogLevel::kWarning;
  Handler handler_;
};

}  // namespace skippr

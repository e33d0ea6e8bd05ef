#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/log.h"

namespace skippr::cli {

/// Standard error, where everything but data goes. Users' text is escaped, and a status line stays
/// below the messages. Thread-safe.
class Console {
 public:
  void print(std::string_view line);
  void print(const Error& error);

  /// Replaces the status line; empty removes it. For terminals only.
  void show_status(std::string line);

  /// The console must outlive it.
  Logger logger(LogLevel threshold);

 private:
  std::mutex mutex_;
  std::string status_;
};

/// Writes data to standard output. Throws if it cannot.
void write_output(std::string_view bytes);

/// The width of the terminal at `fd`, or 0 if it is not one.
std::size_t terminal_width(int fd);

}  // namespace skippr::cli

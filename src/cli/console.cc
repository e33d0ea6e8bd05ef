#include "cli/console.h"

#include <array>
#include <cstdio>
#include <utility>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

namespace skippr::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

void write_error(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void Console::print(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  write_error(fmt::format("{}{}\n{}", status_.empty() ? "" : kEraseLine,
                          printable(line, /*keep_lines=*/true), status_));
}

void Console::print(const Error& error) { print(fmt::format("error: {}", error.what())); }

void Console::show_status(std::string line) {
  const std::scoped_lock lock(mutex_);
  if (line.empty() && status_.empty()) return;
  status_ = std::move(line);
  write_error(fmt::format("{}{}", kEraseLine, status_));
}

Logger Console::logger(LogLevel threshold) {
  return {threshold, [this](LogLevel level, std::string_view message) {
            constexpr std::array kLabels = {"debug", "info", "warning", "error"};
            print(fmt::format("{}: {}", kLabels[std::to_underlying(level)], printable(message)));
          }};
}

void write_output(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw_system_error("write to", "standard output");
  }
}

std::size_t terminal_width(int fd) {
  constexpr std::size_t kUsualWidth = 80;
  if (::isatty(fd) == 0) return 0;
  winsize size{};
  return ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

}  // namespace skippr::cli

#include "sinks/stdout/line_output.h"

#include <cerrno>
#include <chrono>
#include <climits>
#include <utility>

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/stop.h"

namespace skippr {
namespace {

constexpr int kStopCheckMs = 50;

sigset_t pipe_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

[[noreturn]] void throw_closed() {
  throw Error(ErrorKind::kInterrupted, "standard output was closed");
}

/// What a pipe that has any room takes at once, and in one piece.
std::string_view first_piece(std::string_view lines) {
  const std::string_view most = lines.substr(0, PIPE_BUF);
  return most.contains('\n') ? most.substr(0, most.rfind('\n') + 1) : most;
}

}  // namespace

LineOutput::LineOutput(int fd, std::stop_token stop) : fd_(fd), stop_(std::move(stop)) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw_system_error("write to", "standard output");
  is_file_ = S_ISREG(status.st_mode);
  is_pipe_ = S_ISFIFO(status.st_mode);
  const sigset_t signals = pipe_signal();
  ::pthread_sigmask(SIG_BLOCK, &signals, &old_signals_);
}

LineOutput::~LineOutput() {
  const sigset_t signals = pipe_signal();
  const timespec at_once{};
  ::sigtimedwait(&signals, nullptr, &at_once);  // Discards one that a write has raised.
  ::pthread_sigmask(SIG_SETMASK, &old_signals_, nullptr);
}

void LineOutput::write(std::string_view lines) const {
  while (!lines.empty()) {
    if (!wait_for(POLLOUT, kStopCheckMs)) continue;
    const std::string_view piece = is_file_ ? lines : first_piece(lines);
    if (const ssize_t count = ::write(fd_, piece.data(), piece.size()); count >= 0) {
      lines.remove_prefix(count);
    } else if (errno == EPIPE || errno == ECONNRESET) {
      throw_closed();
    } else if (errno != EINTR && errno != EAGAIN) {
      throw_system_error("write to", "standard output");
    }
  }
}

void LineOutput::settle() const {
  using Clock = std::chrono::steady_clock;
  if (is_file_ && ::fdatasync(fd_) != 0 && errno != EINVAL) {
    throw_system_error("write to", "standard output");
  }
  if (!is_pipe_) return;
  auto last_read = Clock::now();
  for (int unread = unread_bytes();
       unread > 0 && Clock::now() - last_read < std::chrono::seconds(1);) {
    const bool reader_left = wait_for(POLLERR, 1);
    if (const int left = unread_bytes(); std::exchange(unread, left) != left)
      last_read = Clock::now();
    if (reader_left && unread > 0) throw_closed();
  }
}

bool LineOutput::wait_for(std::int16_t events, int milliseconds) const {
  throw_if_stopped(stop_);
  pollfd watched{.fd = fd_, .events = events};
  return ::poll(&watched, 1, milliseconds) > 0;
}

int LineOutput::unread_bytes() const {
  int count = 0;
  return ::ioctl(fd_, FIONREAD, &count) == 0 ? count : 0;
}

}  // namespace skippr

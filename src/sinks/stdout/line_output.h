#pragma once

#include <csignal>
#include <cstdint>
#include <stop_token>
#include <string_view>

namespace skippr {

/// Writes lines to a file, a terminal or a pipe. Calls throw kInterrupted after `stop`, and also
/// once the reader has gone. While it lives, its thread gets no SIGPIPE.
class LineOutput {
 public:
  LineOutput(int fd, std::stop_token stop);
  LineOutput(const LineOutput&) = delete;
  LineOutput& operator=(const LineOutput&) = delete;
  ~LineOutput();

  /// `lines` are whole. Another writer to the same pipe splits none that is under 4 KiB.
  void write(std::string_view lines) const;

  /// Makes a file durable. For a pipe, waits until it is empty or its reader has paused for a
  /// second: that one may be waiting for us to exit.
  void settle() const;

 private:
  /// Whether one of poll()'s `events` came in time.
  bool wait_for(std::int16_t events, int milliseconds) const;
  int unread_bytes() const;

  int fd_;
  std::stop_token stop_;
  bool is_file_ = false;
  bool is_pipe_ = false;
  sigset_t old_signals_{};
};

}  // namespace skippr

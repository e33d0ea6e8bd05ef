#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "sources/postgres/scans.h"

namespace skippr::postgres::source {

/// Gives the rows of scans in order, as COPY's text.
///
/// *Workers* read the pieces that come next into memory, each with a thread and a session of its
/// own, under the snapshot of the first session. That one reads whatever no worker has taken when
/// its turn comes. So nothing waits for a worker that cannot connect or lock, and the text is the
/// same however many there are.
class ScanReader {
 public:
  /// `session` must be prepared for the scans. It and `settings` must outlive the reader.
  ScanReader(const Settings& settings, Connection& session, std::vector<Scan> scans);
  ScanReader(const ScanReader&) = delete;
  ScanReader& operator=(const ScanReader&) = delete;
  ~ScanReader();

  /// The job whose rows come next, or null after the last.
  const CopyJob* job() const { return current_ < scans_.size() ? scans_[current_].job : nullptr; }

  /// Some of that job's rows, which last until the next call. It may be none, as when the job ends.
  /// What a worker fails with is thrown in its piece's turn.
  std::string_view read();

 private:
  struct Piece {
    std::size_t scan = 0;
    std::int64_t index = 0;
  };

  /// What a worker has read of a piece, and read() has yet to give.
  struct Backlog {
    Piece piece;
    std::deque<std::string> blocks;
    bool is_complete = false;
    std::exception_ptr failure;
  };

  void start_workers(int count);
  void work(const std::string& snapshot, const std::stop_token& stop);
  Backlog* claim(const std::stop_token& stop);
  void fill(Backlog& backlog, Connection& session, const std::stop_token& stop);
  std::string spare_block();
  bool receive_block(Connection& session, Piece piece, std::string& block) const;
  Piece take_unclaimed();
  void begin_piece();
  void take_block();
  void end_piece(Piece piece);

  const Settings& settings_;
  Connection& session_;
  std::vector<Scan> scans_;
  std::size_t current_ = 0;
  /// Set while the first session reads.
  std::optional<Piece> own_piece_;
  std::string block_;

  std::mutex mutex_;
  std::condition_variable_any has_rows_;
  std::condition_variable_any has_room_;
  // These four are guarded by the mutex.
  Piece unclaimed_;
  /// In order, up to the first unclaimed piece.
  std::deque<Backlog> backlogs_;
  std::int64_t backlog_bytes_ = 0;
  std::vector<std::string> spare_blocks_;

  std::vector<std::jthread> workers_;
};

}  // namespace skippr::postgres::source

#include "sources/postgres/scan_reader.h"

#include <algorithm>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/stop.h"
#include "sources/postgres/worker_count.h"

namespace skippr::postgres::source {
namespace {

/// A block ends with the row that fills it this far, and usually has room for that row.
constexpr std::size_t kBlockBytes = 240 << 10;
constexpr std::size_t kBlockRoom = 256 << 10;

/// An ALTER TABLE waits for the first session's lock, and a worker that comes later waits behind
/// it. The server cannot see that the first session may be waiting for that worker. So a worker
/// takes all its locks before it takes a piece, and never waits long.
constexpr const char* kLimitWaiting = "SET LOCAL lock_timeout = '30s'";

}  // namespace

ScanReader::ScanReader(const Settings& settings, Connection& session, std::vector<Scan> scans)
    : settings_(settings), session_(session), scans_(std::move(scans)) {
  if (const int workers = count_workers(settings, session, scans_); workers > 0) {
    start_workers(workers);
  } else {
    for (Scan& scan : scans_) scan.pieces = 1;
  }
}

ScanReader::~ScanReader() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

void ScanReader::start_workers(int count) try {
  const std::string snapshot(session_.execute("SELECT pg_export_snapshot()").text(0, 0));
  for (int index = 0; index < count; ++index) {
    workers_.emplace_back([this, snapshot](const std::stop_token& stop) { work(snapshot, stop); });
  }
} catch (const std::system_error& error) {
  settings_.log.info("copying with fewer connections: {}", error.what());
}

void ScanReader::work(const std::string& snapshot, const std::stop_token& stop) try {
  Settings settings = settings_;
  settings.stop = stop;
  const auto session = open_session(settings);
  const Transaction moment(*session, kOneSnapshot);
  import_snapshot(*session, snapshot);
  session->execute(kLimitWaiting);
  std::vector<Scan> shared;
  std::ranges::copy_if(scans_, std::back_inserter(shared), &Scan::is_shared);
  prepare_scans(*session, shared);

  while (Backlog* backlog = claim(stop)) {
    try {
      fill(*backlog, *session, stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      backlog->failure = std::current_exception();
      has_rows_.notify_one();
      return;
    }
  }
} catch (const std::exception& error) {
  if (!stop.stop_requested())
    settings_.log.info("copying with fewer connections: {}", error.what());
}

/// Null once there is nothing left to do.
ScanReader::Backlog* ScanReader::claim(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_ended = [&] { return unclaimed_.scan == scans_.size(); };
  has_room_.wait(lock, stop, [&] {
    return has_ended() ||
           (scans_[unclaimed_.scan].is_shared && backlog_bytes_ < settings_.read_ahead_bytes);
  });
  if (has_ended() || stop.stop_requested()) return nullptr;
  return &backlogs_.emplace_back(take_unclaimed());
}

/// The piece whose turn it is may always have one block, or later ones could take all the room.
void ScanReader::fill(Backlog& backlog, Connection& session, const std::stop_token& stop) {
  const Piece piece = backlog.piece;
  session.execute(scans_[piece.scan].copy_statement(piece.index));
  for (bool has_more = true; has_more;) {
    std::string block = spare_block();
    has_more = receive_block(session, piece, block);
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, stop, [&] {
      return backlog_bytes_ < settings_.read_ahead_bytes ||
             (&backlog == &backlogs_.front() && backlog.blocks.empty());
    });
    throw_if_stopped(stop);
    backlog_bytes_ += static_cast<std::int64_t>(block.capacity());
    backlog.blocks.push_back(std::move(block));
    backlog.is_complete = !has_more;
    if (&backlog == &backlogs_.front()) has_rows_.notify_one();
  }
}

std::string ScanReader::spare_block() {
  const std::scoped_lock lock(mutex_);
  if (spare_blocks_.empty()) return {};
  std::string block = std::move(spare_blocks_.back());
  spare_blocks_.pop_back();
  return block;
}

/// False if these are the piece's last rows.
bool ScanReader::receive_block(Connection& session, Piece piece, std::string& block) const {
  block.clear();
  block.reserve(kBlockRoom);
  while (block.size() < kBlockBytes) {
    const auto line = session.receive();
    if (!line) {
      require_same_name(session, scans_[piece.scan]);
      return false;
    }
    block += *line;
  }
  return true;
}

ScanReader::Piece ScanReader::take_unclaimed() {
  const Piece piece = unclaimed_;
  if (++unclaimed_.index == scans_[piece.scan].pieces) {
    unclaimed_ = {.scan = piece.scan + 1};
    has_room_.notify_all();
  }
  return piece;
}

std::string_view ScanReader::read() {
  if (!own_piece_) begin_piece();
  if (!own_piece_) {
    take_block();
  } else if (!receive_block(session_, *own_piece_, block_)) {
    end_piece(*std::exchange(own_piece_, std::nullopt));
  }
  return block_;
}

/// Has the first session read the next piece, unless a worker has it.
void ScanReader::begin_piece() {
  {
    const std::scoped_lock lock(mutex_);
    if (!backlogs_.empty()) return;
    own_piece_ = take_unclaimed();
  }
  session_.execute(scans_[own_piece_->scan].copy_statement(own_piece_->index));
}

void ScanReader::take_block() {
  std::unique_lock lock(mutex_);
  Backlog& backlog = backlogs_.front();
  has_rows_.wait(lock, settings_.stop, [&] { return !backlog.blocks.empty() || backlog.failure; });
  throw_if_stopped(settings_.stop);
  if (backlog.failure) std::rethrow_exception(backlog.failure);

  if (block_.capacity() == kBlockRoom) spare_blocks_.push_back(std::exchange(block_, {}));
  block_.swap(backlog.blocks.front());
  backlog.blocks.pop_front();
  backlog_bytes_ -= static_cast<std::int64_t>(block_.capacity());
  if (backlog.is_complete && backlog.blocks.empty()) {
    end_piece(backlog.piece);
    backlogs_.pop_front();
  }
  has_room_.notify_all();
}

void ScanReader::end_piece(Piece piece) {
  if (piece.index + 1 == scans_[piece.scan].pieces) ++current_;
}

}  // namespace skippr::postgres::source

#include "sources/postgres/change_stream.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/time.h"
#include "sources/postgres/slot.h"

namespace skippr::postgres::source {
namespace {

using std::chrono::milliseconds;

/// A batch ends at this many bytes of messages, or after this long.
constexpr std::size_t kBatchBytes = 8 << 20;
constexpr milliseconds kTurn{100};

/// A transaction that arrives this late is part of a backlog, in which a pause is not the end.
constexpr milliseconds kBacklogDelay{1000};
constexpr milliseconds kBacklogTimeout{50};
/// The server sends each change by itself, and waking its reader for each would slow both down.
constexpr milliseconds kGatheringTime{1};

/// Moving past the log of other tables and databases costs a commit here, so it is done seldom.
constexpr milliseconds kIdleAdvanceInterval{5000};
/// The answer tells how far a server has got that is busy with such log, and sends nothing else.
constexpr milliseconds kStatusInterval{1000};

}  // namespace

ChangeStream::ChangeStream(const Settings& settings, Router router, Settle settle, Lsn from)
    : router_(std::move(router)),
      settle_(std::move(settle)),
      session_(open_session(settings, Protocol::kReplication)),
      received_(from),
      settled_(from) {
  start_replication(*session_, settings, from);
}

Flow ChangeStream::pump(milliseconds poll_timeout, Lsn end) {
  keep_alive();
  const bool has_end = end != kEndless;
  const Clock::time_point deadline = Clock::now() + kTurn;
  while (received_ < end) {
    const std::string_view bytes = receive(poll_timeout, has_end);
    if (!bytes.empty()) take(bytes, end);
    const bool is_full = held_bytes_ >= kBatchBytes;
    if (in_transaction_) {
      if (is_full) flush();
      if (is_full || bytes.empty()) return Flow::kMore;
    } else if (is_full || bytes.empty() || Clock::now() >= deadline) {
      settle(/*even_if_idle=*/owes_reply_);
      const bool may_wait = has_end || (is_behind_ && !bytes.empty());
      return may_wait && !owes_reply_ ? Flow::kMore : Flow::kCaughtUp;
    }
  }
  settle(/*even_if_idle=*/true);
  return Flow::kEnded;
}

/// Empty if nothing came in time.
std::string_view ChangeStream::receive(milliseconds poll_timeout, bool has_end) {
  const bool is_catching_up = has_end || (is_behind_ && has_rows_);
  auto bytes = session_->receive(milliseconds(0));
  if (bytes && bytes->empty()) {
    if (is_catching_up) std::this_thread::sleep_for(kGatheringTime);
    const milliseconds idle_wait = has_rows_ || owes_reply_ ? milliseconds(0) : poll_timeout;
    bytes = session_->receive(in_transaction_ || is_catching_up ? kBacklogTimeout : idle_wait);
  }
  if (bytes) return *bytes;
  throw Error(ErrorKind::kRetryable, "Postgres has ended the replication stream",
              "Run again once the server is up.");
}

void ChangeStream::take(std::string_view bytes, Lsn end) {
  Message message = parse_message(bytes);
  held_bytes_ += bytes.size();
  if (auto* change = std::get_if<Change>(&message)) {
    if (TableWriter* table = changes_to(change->table)) table->apply(*change, next_order());
  } else if (const auto* begin = std::get_if<Begin>(&message)) {
    in_transaction_ = begin->commit < end;
    if (!in_transaction_) received_ = std::max(received_, end);
    order_ = {begin->commit, Order::kFirstChange};
    is_behind_ = begin->delay > kBacklogDelay;
  } else if (const auto* commit = std::get_if<End>(&message)) {
    in_transaction_ = false;
    received_ = std::max(received_, commit->next);
  } else if (const auto* keepalive = std::get_if<Keepalive>(&message)) {
    if (!in_transaction_) received_ = std::max(received_, keepalive->sent);
    owes_reply_ |= keepalive->wants_reply;
  } else if (const auto* relation = std::get_if<Relation>(&message)) {
    take(*relation);
  } else if (const auto* truncate = std::get_if<Truncate>(&message)) {
    for (const Oid oid : truncate->tables) {
      if (TableWriter* table = changes_to(oid)) table->truncate(next_order());
    }
  }
}

void ChangeStream::take(const Relation& relation) {
  std::unique_ptr<TableWriter>& table = tables_[relation.table];
  if (table) table->flush();
  std::unique_ptr<TableWriter> next = router_(relation);
  if (table && next) next->succeed(*table);
  table = std::move(next);
}

TableWriter* ChangeStream::changes_to(Oid table) {
  const auto found = tables_.find(table);
  if (found == tables_.end() || !in_transaction_) {
    throw Error(ErrorKind::kSource,
                fmt::format("Postgres sent a change to table {} out of turn", table));
  }
  has_rows_ |= found->second != nullptr;
  return found->second.get();
}

Order ChangeStream::next_order() { return std::exchange(order_, {order_.commit, order_.step + 2}); }

void ChangeStream::flush() {
  for (const auto& [oid, table] : tables_) {
    if (table) table->flush();
  }
  held_bytes_ = 0;
}

void ChangeStream::settle(bool even_if_idle) {
  flush();
  const Clock::time_point now = Clock::now();
  const bool is_due = has_rows_ || even_if_idle || now - last_settle_ >= kIdleAdvanceInterval;
  if (!is_due || received_ == settled_) return;
  settle_(received_);
  settled_ = received_;
  has_rows_ = false;
  last_settle_ = now;
}

void ChangeStream::confirm(Lsn at_most) {
  const Lsn durable = std::min(settled_, at_most);
  if (std::exchange(confirmed_, durable) != durable) owes_reply_ = true;
  keep_alive();
}

void ChangeStream::close() {
  session_->finish_sending();
  while (session_->receive()) {
  }
}

void ChangeStream::keep_alive() {
  const Clock::time_point now = Clock::now();
  if (!owes_reply_ && now - last_status_ < kStatusInterval) return;
  session_->send(status_update(confirmed_, now_micros()));
  owes_reply_ = false;
  last_status_ = now;
}

}  // namespace skippr::postgres::source

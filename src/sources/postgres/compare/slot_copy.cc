#include "sources/postgres/compare/slot_copy.h"

#include <algorithm>
#include <chrono>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/random.h"
#include "base/sleep.h"
#include "schema/names.h"
#include "sources/postgres/compare/binary_copy.h"
#include "sources/postgres/compare/read_only.h"

namespace skippr::postgres::source {
namespace {

constexpr std::chrono::milliseconds kFlushPoll{20};

/// The server flushes an asynchronous commit within three of these delays.
constexpr const char* kFlushTimeout =
    "SELECT 3 * setting::int + 1000 FROM pg_settings WHERE name = 'wal_writer_delay'";

/// Each message gets the header that it would have in a replication stream. The changes to other
/// tables stay on the server.
constexpr const char* kPeek = R"(
  SELECT 'w'::bytea || decode(repeat('00', 24), 'hex') || data
  FROM pg_logical_slot_peek_binary_changes({}, '{}', NULL, 'proto_version', '1',
                                           'publication_names', {})
  WHERE chr(get_byte(data, 0)) IN ('B', 'T') OR
        (chr(get_byte(data, 0)) IN ('R', 'I', 'U', 'D') AND substr(data, 2, 4) = ANY (
           ARRAY(SELECT oidsend(oid) FROM unnest('{{{}}}'::oid[]) AS oid))))";

/// Picks the wanted columns out of a log's messages.
class ChangedRows {
 public:
  ChangedRows(const LogRange& range, const std::vector<std::string>& columns,
              const SlotCopy::Visit& visit)
      : range_(range), columns_(columns), visit_(visit) {}

  bool was_truncated() const { return was_truncated_; }

  void operator()(const Begin& begin) { is_in_range_ = begin.commit >= range_.from; }
  void operator()(const Relation& relation) { relations_[relation.table] = relation; }

  void operator()(const Truncate& truncate) {
    const auto is_wanted = [&](Oid table) { return range_.tables.contains(table); };
    was_truncated_ |= is_in_range_ && std::ranges::any_of(truncate.tables, is_wanted);
  }

  void operator()(const Change& change) {
    if (!is_in_range_) return;
    if (!change.before.empty()) show(change, change.before);
    if (!change.after.empty()) show(change, change.after);
  }

  void operator()(const auto& /*other*/) {}

 private:
  void show(const Change& change, const Tuple& row) {
    const auto& attributes = relations_[change.table].attributes;
    cells_.clear();
    for (const std::string& name : columns_) {
      const auto attribute = std::ranges::find(attributes, name, &Relation::Attribute::name);
      const std::size_t index = attribute - attributes.begin();
      const bool is_sent = index < row.size() && attribute != attributes.end();
      const bool is_old =
          is_sent && (&row == &change.before || row[index].state == Cell::State::kUnchanged);
      if (!is_sent || (is_old && (!attribute->identifies || index >= change.before.size()))) {
        throw Error(ErrorKind::kSource, fmt::format("the log's changes lack the column {}", name));
      }
      cells_.push_back(is_old ? change.before[index] : row[index]);
    }
    visit_(cells_);
  }

  const LogRange& range_;
  const std::vector<std::string>& columns_;
  const SlotCopy::Visit& visit_;
  std::map<Oid, Relation> relations_;
  bool is_in_range_ = false;
  bool was_truncated_ = false;
  Tuple cells_;
};

}  // namespace

SlotCopy::SlotCopy(const Settings& settings)
    : settings_(settings),
      session_(settings.endpoint, settings.stop),
      name_(fmt::format("skippr_verify_{:016x}", random_bits())) {
  // The session holds the copy, and is idle for as long as a table is read.
  session_.execute(
      "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'");
}

SlotCopy::~SlotCopy() {
  try {
    drop();
  } catch (const Error&) {
    // The server drops it too, though only a moment after the session has closed.
  }
}

void SlotCopy::drop() {
  session_.execute(
      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1",
      {name_});
}

void SlotCopy::renew() {
  drop();
  failure_.reset();
  try {
    session_.execute("SELECT pg_copy_logical_replication_slot($1, $2, true)",
                     {settings_.slot, name_});
  } catch (const Refusal& refusal) {
    failure_.emplace(refusal.kind(), fmt::format("the replication slot {} cannot be copied: {}",
                                                 settings_.slot, refusal.reason()));
  }
}

/// Only flushed log can be decoded. What stays unflushed for longer holds no commit.
void SlotCopy::await_flush(Lsn end) {
  const std::chrono::milliseconds poll_timeout(
      std::stol(std::string(session_.execute(kFlushTimeout).text(0, 0))));
  const auto deadline = std::chrono::steady_clock::now() + poll_timeout;
  const std::string is_flushed =
      "SELECT CASE WHEN pg_is_in_recovery() THEN true ELSE pg_current_wal_flush_lsn() >= $1 END";
  while (session_.execute(is_flushed, {format_lsn(end)}).text(0, 0) != "t" &&
         std::chrono::steady_clock::now() < deadline) {
    sleep_unless_stopped(kFlushPoll, settings_.stop);
  }
}

bool SlotCopy::read(const LogRange& range, const std::vector<std::string>& columns,
                    const Visit& visit) {
  if (failure_) throw Error(*failure_);
  await_flush(range.to);
  const ReadOnlyTransaction transaction(session_);
  ChangedRows rows(range, columns, visit);
  copy_values(session_,
              fmt::format(kPeek, quote_literal(name_), format_lsn(range.to),
                          quote_literal(quote_identifier(settings_.publication)),
                          fmt::join(range.tables, ",")),
              [&](std::string_view message) { std::visit(rows, parse_message(message)); });
  return !rows.was_truncated();
}

Lsn read_end_of_log(Connection& session) {
  return parse_lsn(
      session
          .execute("SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() "
                   "ELSE pg_current_wal_insert_lsn() END")
          .text(0, 0));
}

}  // namespace skippr::postgres::source

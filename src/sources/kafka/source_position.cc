#include "sources/kafka/source_position.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/time.h"
#include "sources/kafka/json_object.h"

namespace skippr::kafka {
namespace {

/// No connector restarts in less time than this.
constexpr std::int64_t kRestartMicros = 2 * kMicrosPerSecond;

/// Those of MySQL and MariaDB, of SQL Server and Db2, and of Oracle, the most significant first.
constexpr auto kLogFields = std::to_array<std::string_view>(
    {"file", "pos", "row", "commit_lsn", "change_lsn", "event_serial_no", "commit_scn", "scn"});

/// Pads it, so that numbers sort as text.
void append_part(std::string& log, std::string_view part) {
  constexpr std::size_t kWidth = 20;
  if (!part.empty()) log.append(kWidth - std::min(kWidth, part.size()), '0').append(part);
}

std::string read_log(const Node* source) {
  std::string log;
  if (const std::string_view lsn = member_text(source, "lsn"); !lsn.empty()) {
    // Postgres sends changes by commit, not by their own LSNs. `sequence` is the JSON text of a
    // list that begins with the commit before this one's, or null.
    const std::string_view sequence = member_text(source, "sequence");
    const std::string_view commit = sequence.starts_with("[\"") ? sequence.substr(2) : "0";
    append_part(log, commit.substr(0, commit.find('"')));
    append_part(log, lsn);
    return log;
  }
  for (const std::string_view field : kLogFields) append_part(log, member_text(source, field));
  return log;
}

std::int64_t read_time(const Node* envelope, std::string_view key, std::int64_t micros_per_tick) {
  constexpr std::int64_t kEndOfTimeMicros = 253'402'300'800 * kMicrosPerSecond;
  const Node* time = find_member(envelope, key);
  if (time == nullptr || time->kind() != Kind::kLong) return 0;
  return std::clamp<std::int64_t>(time->integer, 0, kEndOfTimeMicros / micros_per_tick) *
         micros_per_tick;
}

}  // namespace

SourcePosition read_source_position(const Node* envelope, std::int64_t sent_ms) {
  const Node* source = find_member(envelope, "source");
  const std::string_view op = member_text(envelope, "op");
  SourcePosition position{.server = std::string(member_text(source, "name")),
                          .log = read_log(source),
                          .emitted_us = read_time(envelope, "ts_us", 1),
                          .sent_ms = sent_ms,
                          .is_snapshot = op == "r"};
  if (position.emitted_us == 0) position.emitted_us = read_time(envelope, "ts_ms", 1000);
  // A change of key is a delete and then an insert, at one place in the log.
  if (!position.log.empty()) position.log += op == "d" ? '0' : '1';
  return position;
}

std::strong_ordering compare(const SourcePosition& a, const SourcePosition& b) {
  const bool have_logs = a.server == b.server && !a.log.empty() && !b.log.empty();
  const std::int64_t apart =
      a.emitted_us == 0 || b.emitted_us == 0 ? 0 : a.emitted_us - b.emitted_us;
  const bool are_of_one_run =
      have_logs && std::abs(apart) < kRestartMicros && !a.is_snapshot && !b.is_snapshot;
  if (apart != 0 && !are_of_one_run) return apart <=> 0;
  return have_logs ? a.log <=> b.log : a.sent_ms <=> b.sent_ms;
}

}  // namespace skippr::kafka

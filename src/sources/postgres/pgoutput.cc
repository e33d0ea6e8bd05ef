#include "sources/postgres/pgoutput.h"

#include <array>
#include <bit>
#include <charconv>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "net/postgres/wire_reader.h"

namespace skippr::postgres::source {
namespace {

constexpr std::int64_t kServerEpoch = kEpochDays * kMicrosPerDay;

[[noreturn]] void malformed(std::string_view fault) {
  throw Error(ErrorKind::kSource, fmt::format("a replication message from Postgres {}", fault),
              "Connect to the server itself, not through a proxy or a pooler.");
}

Tuple read_tuple(WireReader& in) {
  const std::size_t count = in.number<std::uint16_t>();
  if (count > in.left()) malformed("is cut short");
  Tuple cells(count);
  for (Cell& cell : cells) {
    switch (in.letter()) {
      case 'n': break;
      case 'u': cell.state = Cell::State::kUnchanged; break;
      case 't': cell = Cell::of(in.bytes(in.number<std::uint32_t>())); break;
      default: malformed("has a value of an unknown kind");
    }
  }
  return cells;
}

Change read_change(Change::Action action, WireReader& in) {
  Change change{.action = action, .table = in.number<Oid>()};
  char tag = in.letter();
  if (action != Change::Action::kInsert && (tag == 'K' || tag == 'O')) {
    change.before = read_tuple(in);
    if (action == Change::Action::kDelete) return change;
    tag = in.letter();
  }
  if (tag != 'N' || action == Change::Action::kDelete) malformed("lacks its row");
  change.after = read_tuple(in);
  return change;
}

Relation read_relation(WireReader& in) {
  Relation relation{.table = in.number<Oid>()};
  in.name();    // The schema,
  in.name();    // the table
  in.letter();  // and the kind of its replica identity.
  for (auto count = in.number<std::uint16_t>(); count > 0; --count) {
    Relation::Attribute& attribute = relation.attributes.emplace_back();
    attribute.identifies = (in.letter() & 1) != 0;
    attribute.name = in.name();
    attribute.type = in.number<Oid>();
    attribute.modifier = in.number<std::int32_t>();
  }
  return relation;
}

Truncate read_truncate(WireReader& in) {
  Truncate truncate;
  auto count = in.number<std::uint32_t>();
  in.letter();  // CASCADE and RESTART IDENTITY. Every table that was emptied is listed.
  for (; count > 0; --count) truncate.tables.push_back(in.number<Oid>());
  return truncate;
}

Begin read_begin(WireReader& in, std::uint64_t sent_at) {
  const auto commit = in.number<Lsn>();
  const auto committed_at = in.number<std::uint64_t>();
  in.bytes(4);  // The transaction's id.
  return {commit, std::chrono::microseconds(static_cast<std::int64_t>(sent_at - committed_at))};
}

End read_end(WireReader& in) {
  in.bytes(1 + sizeof(Lsn));  // Flags, and what Begin has told.
  const auto next = in.number<Lsn>();
  in.bytes(8);  // The time.
  return {next};
}

Message read_data(WireReader& in) {
  in.bytes(2 * sizeof(Lsn));
  const auto sent_at = in.number<std::uint64_t>();
  switch (in.letter()) {
    case 'B': return read_begin(in, sent_at);
    case 'C': return read_end(in);
    case 'R': return read_relation(in);
    case 'I': return read_change(Change::Action::kInsert, in);
    case 'U': return read_change(Change::Action::kUpdate, in);
    case 'D': return read_change(Change::Action::kDelete, in);
    case 'T': return read_truncate(in);
    case 'O':  // A transaction's origin.
    case 'Y':  // A type's name.
      in.bytes(in.left());
      return {};
    default: malformed("is of an unknown kind");
  }
}

Keepalive read_keepalive(WireReader& in) {
  const auto sent = in.number<Lsn>();
  in.bytes(8);  // The time.
  return {sent, in.letter() != 0};
}

}  // namespace

std::string format_lsn(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF'FFFF); }

Lsn parse_lsn(std::string_view text) {
  const auto read = [](std::string_view digits, std::uint32_t& value) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
    return error == std::errc() && end == digits.end();
  };
  const std::size_t slash = text.find('/');
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  if (slash == std::string_view::npos || !read(text.substr(0, slash), high) ||
      !read(text.substr(slash + 1), low)) {
    throw Error(ErrorKind::kSource,
                fmt::format("'{}' is not a place in Postgres's log", printable(text)));
  }
  return (Lsn{high} << 32) | low;
}

Message parse_message(std::string_view bytes) {
  WireReader in(bytes);
  const char kind = in.letter();
  if (kind != 'w' && kind != 'k') malformed("is of an unknown kind");
  Message message = kind == 'w' ? read_data(in) : Message(read_keepalive(in));
  if (in.left() > 0) malformed("is too long");
  return message;
}

std::string status_update(Lsn durable, std::int64_t unix_micros) {
  std::string bytes = "r";
  // Written, flushed, applied, and the time.
  for (const std::uint64_t value :
       {durable, durable, durable, static_cast<std::uint64_t>(unix_micros - kServerEpoch)}) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  }
  return bytes + '\1';
}

}  // namespace skippr::postgres::source

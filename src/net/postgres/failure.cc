#include "net/postgres/failure.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libpq-fe.h>

#include "base/text.h"

namespace skippr::postgres {
namespace {

struct Advice {
  /// The start of a SQLSTATE.
  std::string_view state;
  ErrorKind kind;
  std::string_view hint;
};

/// The first match counts. See "PostgreSQL Error Codes" in the server's manual.
constexpr auto kAdvice = std::to_array<Advice>({
    {"08", ErrorKind::kRetryable, "Check the server and the network, then run again."},
    {"25006", ErrorKind::kConfig, "Connect to the primary server, not to a standby."},
    {"40", ErrorKind::kRetryable, "Another session got in the way. Run again."},
    {"42501", ErrorKind::kConfig, "Grant that privilege to the user, or connect as another."},
    {"53", ErrorKind::kRetryable, "The server is short of disk, memory or connections."},
    {"55006", ErrorKind::kConflict, "Another session is using it. Run again when that has ended."},
    {"55P03", ErrorKind::kRetryable, "Another session holds a lock. Run again when it has ended."},
    {"57014", ErrorKind::kRetryable, "If `statement_timeout` ended it, raise that for this user."},
    {"57", ErrorKind::kRetryable, "Run again once the server is up."},
    {"58", ErrorKind::kRetryable, "See the server's log."},
    {"XX", ErrorKind::kCorruptState, "See the server's log."},
    {"", ErrorKind::kConfig, ""},
});

std::string one_line(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string& line : split(text, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return fmt::to_string(fmt::join(lines, " "));
}

std::string field(const PGresult* result, int code) {
  const char* text = PQresultErrorField(result, code);
  return text != nullptr ? one_line(text) : "";
}

}  // namespace

Refusal refusal_of(const pg_result* result) {
  const std::string state = field(result, PG_DIAG_SQLSTATE);
  const std::string reason = field(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string detail = field(result, PG_DIAG_MESSAGE_DETAIL);
  const Advice& advice = *std::ranges::find_if(
      kAdvice, [&](const Advice& candidate) { return state.starts_with(candidate.state); });
  return {{advice.kind,
           fmt::format("Postgres: {}{}", reason, detail.empty() ? "" : " (" + detail + ")"),
           advice.hint.empty() ? field(result, PG_DIAG_MESSAGE_HINT) : std::string(advice.hint)},
          state,
          reason};
}

Error connection_failure(pg_conn* handle) {
  const std::string message = "cannot connect to Postgres: " + last_message(handle);
  if (PQconnectionNeedsPassword(handle) != 0 || message.contains("authentication failed")) {
    return {ErrorKind::kConfig, message, "Check `user` and `password`."};
  }
  if (message.contains("server does not support SSL")) {
    return {ErrorKind::kConfig, message,
            "Turn on TLS in the server. Or, to send the password and the rows in clear text, set "
            "`sslmode: disable`."};
  }
  if (message.contains("unsupported startup parameter: replication")) {
    return {ErrorKind::kConfig, message,
            "This pooler cannot pass replication through. Set `host` and `port` to those of the "
            "server itself, or set `cdc_mode: snapshot`."};
  }
  return {ErrorKind::kRetryable, message,
          "Check that the server is up, and `host`, `port`, `database` and `sslmode`."};
}

std::string last_message(const pg_conn* handle) { return one_line(PQerrorMessage(handle)); }

}  // namespace skippr::postgres

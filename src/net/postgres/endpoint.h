#pragma once

#include <map>
#include <string>

struct pg_conn;

namespace skippr::postgres {

/// libpq's keywords, such as "host" and "replication". One with an empty value is left out.
using Keywords = std::map<std::string, std::string>;

/// Where to connect. libpq's own defaults, such as PGHOST and ~/.pgpass, fill the gaps.
struct Endpoint {
  /// A URI or `key=value` pairs. It may hold a password, so no message quotes it.
  std::string connection_string;
  /// These outrank the string.
  Keywords keywords;
  /// The string outranks these.
  Keywords fallbacks;
};

/// What to connect with. Unless the user chose an `sslmode`, it is `require` for any host but
/// loopback or a Unix socket. Throws kConfig if the string is not valid.
Keywords keywords_of(const Endpoint& endpoint);

/// A handle for PQconnectPoll(), which the caller must finish.
pg_conn* start_connecting(const Keywords& keywords);

}  // namespace skippr::postgres

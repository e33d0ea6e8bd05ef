#include "net/postgres/endpoint.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include <arpa/inet.h>
#include <libpq-fe.h>

#include "base/error.h"
#include "base/text.h"
#include "net/ca_bundle.h"

namespace skippr::postgres {
namespace {

/// Reads `options`, and frees them.
Keywords take(PQconninfoOption* options) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> owner(options, PQconninfoFree);
  Keywords keywords;
  for (const auto* option = options; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) keywords[option->keyword] = option->val;
  }
  return keywords;
}

/// An unescaped / in a URI's password ends the host, so the path gets the rest with its @.
bool has_at_in_path(std::string_view uri) {
  if (!uri.starts_with("postgres") || !uri.contains("://")) return false;
  const std::size_t path = uri.find('/', uri.find("://") + 3);
  return path != std::string_view::npos &&
         uri.substr(path, uri.find('?', path) - path).contains('@');
}

Keywords parse(const std::string& connection_string) {
  PQconninfoOption* options = PQconninfoParse(connection_string.c_str(), nullptr);
  // libpq's reason would quote the string.
  if (options == nullptr) {
    throw Error(ErrorKind::kConfig, "the Postgres connection string is not valid",
                "Write it as postgresql://user:password@host:5432/database, with special "
                "characters percent-encoded.");
  }
  Keywords keywords = take(options);
  // An unescaped @ would leave the rest of the password in the host or the port, which messages
  // show.
  const auto has_at = [&](const char* name, std::size_t from) {
    return keywords.contains(name) && keywords.at(name).find('@', from) != std::string::npos;
  };
  if (has_at("host", 1) || has_at("port", 0)) {
    throw Error(ErrorKind::kConfig, "the Postgres connection string has an @ in its host",
                "Write an @ in the user or the password as %40.");
  }
  if (has_at_in_path(connection_string)) {
    throw Error(ErrorKind::kConfig, "the Postgres connection string has an @ after its host",
                "Write a / in the password as %2F, and an @ in the database's name as %40.");
  }
  return keywords;
}

/// With what libpq adds from the environment and from a service file. It has no call that only
/// does this, so it is given a port that it refuses before it touches the network.
Keywords with_libpq_defaults(Keywords keywords) {
  keywords["port"] = "none";
  const std::unique_ptr<PGconn, decltype(&PQfinish)> refused(start_connecting(keywords), PQfinish);
  return take(PQconninfo(refused.get()));
}

bool is_on_this_machine(const std::string& host) {
  const bool is_socket = host.empty() || host.starts_with('/') || host.starts_with('@');
  if (is_socket || equals_ignoring_case(host, "localhost")) return true;
  in6_addr address{};
  if (::inet_pton(AF_INET6, host.c_str(), &address) == 1) return IN6_IS_ADDR_LOOPBACK(&address);
  return host.starts_with("127.") && ::inet_pton(AF_INET, host.c_str(), &address) == 1;
}

/// Both are lists. An address, where there is one, is used in place of its host.
bool are_on_this_machine(const std::string& hosts, const std::string& addresses) {
  std::vector<std::string> names = split(hosts, ',');
  std::vector<std::string> targets = split(addresses, ',');
  targets.resize(std::max(names.size(), targets.size()));
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (targets[index].empty()) targets[index] = names[index];
  }
  return std::ranges::all_of(targets, is_on_this_machine);
}

bool has_root_certificate_at_home() {
  const char* home = std::getenv("HOME");
  std::error_code absent;
  return home != nullptr &&
         std::filesystem::exists(std::filesystem::path(home) / ".postgresql/root.crt", absent);
}

void secure(Keywords& keywords) {
  Keywords effective = with_libpq_defaults(keywords);
  const bool is_chosen = !keywords["sslmode"].empty() || std::getenv("PGSSLMODE") != nullptr ||
                         effective["sslmode"] != "prefer";
  if (!is_chosen && !are_on_this_machine(effective["host"], effective["hostaddr"])) {
    keywords["sslmode"] = "require";
  }
  if (effective["sslmode"] == "verify-full" && effective["sslrootcert"].empty() &&
      !has_root_certificate_at_home()) {
    if (const auto bundle = find_ca_bundle()) keywords["sslrootcert"] = *bundle;
  }
}

}  // namespace

Keywords keywords_of(const Endpoint& endpoint) {
  Keywords keywords = endpoint.keywords;
  keywords.merge(parse(endpoint.connection_string));
  keywords.merge(Keywords(endpoint.fallbacks));
  keywords["client_encoding"] = "UTF8";
  keywords.try_emplace("fallback_application_name", "skippr");
  // A peer that vanishes is noticed in minutes, not in the system's two hours.
  keywords.try_emplace("keepalives_idle", "60");
  keywords.try_emplace("keepalives_interval", "10");
  secure(keywords);
  return keywords;
}

pg_conn* start_connecting(const Keywords& keywords) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/0);
}

}  // namespace skippr::postgres

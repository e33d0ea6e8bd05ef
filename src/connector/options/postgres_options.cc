#include "connector/options/postgres_options.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace skippr::postgres {
namespace {

constexpr const char* kConnectionString = "connection_string";

std::vector<Option> connection_options(ConnectorRole role) {
  const bool is_sink = role != ConnectorRole::kDataSource;
  const auto variable = [&](const char* name) { return is_sink ? name : ""; };
  return {
      {.name = "host",
       .help = "The server's host name or IP address, or the folder that holds its Unix socket.",
       .default_value = "localhost",
       .env = variable("POSTGRES_HOST")},
      {.name = "port",
       .type = OptionType::kInteger,
       .help = is_sink ? "The server's port." : "The server's port. Defaults to PGPORT, or 5432.",
       .default_value = is_sink ? std::optional("5432") : std::nullopt,
       .env = variable("POSTGRES_PORT"),
       .min = 1,
       .max = 65535},
      {.name = "user",
       .help = "The role to log in as. Defaults to the system user's name.",
       .env = variable("POSTGRES_USER")},
      {.name = "password",
       .help = "The role's password.",
       .secret = true,
       .env = variable("POSTGRES_PASSWORD")},
      {.name = "database",
       .help = "The database. Defaults to the user name.",
       .env = variable("POSTGRES_DATABASE")},
      {.name = kConnectionString,
       .help = "A `postgresql://` URI, or `key=value` pairs. If you also set keys such as `host`, "
               "they override the same settings in it.",
       .secret = true},
      {.name = "sslmode",
       .help = "Whether to use TLS and verify the server's certificate. Defaults to `prefer` for "
               "localhost and Unix sockets, and to `require` for any other host.",
       .env = variable("POSTGRES_SSLMODE"),
       .choices = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}}};
}

std::string value_of(const Option& option, const Options& options) {
  if (option.secret) return options.secret(option.name).reveal();
  if (option.type == OptionType::kInteger) return std::to_string(options.integer(option.name));
  return options.text(option.name);
}

}  // namespace

std::vector<Option> with_connection_options(ConnectorRole role, std::vector<Option> others) {
  std::vector<Option> options = connection_options(role);
  std::ranges::move(others, std::back_inserter(options));
  return options;
}

Endpoint endpoint_of(ConnectorRole role, const Options& options) {
  const bool has_string = options.has(kConnectionString);
  Endpoint endpoint;
  for (const Option& option : connection_options(role)) {
    const std::string& name = option.name;
    if (has_string ? !options.is_set(name) : !options.has(name)) continue;
    if (name == kConnectionString) {
      endpoint.connection_string = value_of(option, options);
      continue;
    }
    const bool is_variable =
        has_string && options.as_written(name) == fmt::format("${{{}}}", option.env);
    Keywords& keywords = is_variable ? endpoint.fallbacks : endpoint.keywords;
    keywords[name == "database" ? "dbname" : name] = value_of(option, options);
  }
  return endpoint;
}

}  // namespace skippr::postgres

#include "sinks/postgres/postgres_sink.h"

#include <utility>

#include "connector/handover.h"
#include "connector/warehouse/warehouse_sink.h"
#include "sinks/postgres/postgres_database.h"

namespace skippr {
namespace {

constexpr std::size_t kMaxNameBytes = 63;

std::unique_ptr<Sink> make(const Options& options, const ConnectorContext& context) {
  postgres::Target target{.schema = options.text("schema"),
                          .copies_csv = options.text("format") == "csv"};
  if (target.schema.empty() || target.schema.size() > kMaxNameBytes) {
    options.reject("schema", "must be 1 to 63 bytes long");
  }
  auto& keywords = target.endpoint.keywords;
  keywords = {{"host", options.text("host")}, {"port", std::to_string(options.integer("port"))}};
  if (options.has("user")) keywords["user"] = options.text("user");
  if (options.has("password")) keywords["password"] = options.secret("password").reveal();
  if (options.has("database")) keywords["dbname"] = options.text("database");
  if (options.has("sslmode")) keywords["sslmode"] = options.text("sslmode");
  return warehouse::make_warehouse_sink(
      [target](const std::stop_token& stop) { return postgres::open_database(target, stop); },
      context.stop);
}

/// dbt requires the keys that libpq has defaults for.
Handover hand_over(const Options& options, const ConnectorContext& /*context*/) {
  const auto setting_or = [&](const char* key, const ConfigValue& fallback) {
    return options.has(key) ? dbt::setting(options, key) : fallback;
  };
  const ConfigValue user = setting_or("user", "{{ env_var('PGUSER', '') or env_var('USER') }}");
  ConfigValue port = ConfigValue::integer(options.integer("port"));
  if (const std::string text = dbt::setting(options, "port").text; text.ends_with("}}")) {
    port = text.substr(0, text.size() - 2) + "| as_number }}";
  }
  const ConfigValue schema = dbt::setting(options, "schema");
  return {.output = ConfigValue::map(
              {{"type", "postgres"},
               {"host", dbt::setting(options, "host")},
               {"port", port},
               {"user", user},
               {"password", setting_or("password", "{{ env_var('PGPASSWORD', '') }}")},
               {"dbname", setting_or("database", user)},
               {"schema", schema},
               {"sslmode", dbt::setting(options, "sslmode")}}),
          .source = ConfigValue::map({{"schema", schema}}),
          .real_name = postgres::real_name};
}

}  // namespace

Connector postgres_sink() {
  std::vector<Option> options = {
      {.name = "host",
       .help = "The server's name or address, or the folder of its socket.",
       .default_value = "localhost",
       .env = "POSTGRES_HOST"},
      {.name = "port",
       .type = OptionType::kInteger,
       .help = "The server's port.",
       .default_value = "5432",
       .env = "POSTGRES_PORT",
       .min = 1,
       .max = 65535},
      {.name = "user",
       .help = "The role to log in as. Without it, the system user's name.",
       .env = "POSTGRES_USER"},
      {.name = "password",
       .help = "The role's password.",
       .secret = true,
       .env = "POSTGRES_PASSWORD"},
      {.name = "database",
       .help = "The database to load. Without it, the one named after the role.",
       .env = "POSTGRES_DATABASE"},
      {.name = "schema",
       .help = "The schema for the tables. It is created if need be.",
       .default_value = "public",
       .env = "POSTGRES_SCHEMA"},
      {.name = "sslmode",
       .help = "Whether to use TLS and check the server. Without it, TLS is used if offered.",
       .env = "POSTGRES_SSLMODE",
       .choices = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}},
      {.name = "format",
       .help = "The format of COPY.",
       .default_value = "binary",
       .choices = {"binary", "csv"}}};
  return {.spec = {.plugin = "Postgres",
                   .role = ConnectorRole::kDataSink,
                   .help = "Tables in a PostgreSQL database.",
                   .options = std::move(options)},
          .make_sink = make,
          .hand_over = hand_over};
}

}  // namespace skippr

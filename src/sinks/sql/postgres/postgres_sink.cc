#include "sinks/sql/postgres/postgres_sink.h"

#include <charconv>
#include <utility>

#include "connector/dbt_profile.h"
#include "connector/options/postgres_options.h"
#include "sinks/sql/postgres/postgres_database.h"
#include "sinks/sql/sql_sink.h"

namespace skippr {
namespace {

constexpr std::size_t kMaxNameBytes = 63;

std::unique_ptr<Sink> make(const Options& options, const ConnectorContext& context) {
  postgres::Target target{.endpoint = postgres::endpoint_of(ConnectorRole::kDataSink, options),
                          .schema = options.text("schema"),
                          .copies_csv = options.text("format") == "csv"};
  if (target.schema.empty() || target.schema.size() > kMaxNameBytes) {
    options.reject("schema", "must be 1 to 63 bytes long");
  }
  return warehouse::make_sql_sink(
      [target](const std::stop_token& stop) { return postgres::open_database(target, stop); },
      context.stop,
      {.max_columns = postgres::kMaxColumns,
       .rejects_violations = options.text("on_violation") == "deadletter"});
}

ConfigValue as_number(const ConfigValue& setting) {
  const std::string& text = setting.text;
  if (text.ends_with("}}")) return text.substr(0, text.size() - 2) + "| as_number }}";
  std::int64_t number = 0;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return is_number ? ConfigValue::integer(number) : setting;
}

/// dbt requires the keys that libpq has defaults for. It takes no connection string, so it gets the
/// parts of one, except for the password.
DbtProfile dbt_profile(const Options& options, const ConnectorContext& /*context*/) {
  const postgres::Endpoint endpoint = postgres::endpoint_of(ConnectorRole::kDataSink, options);
  postgres::Keywords keywords = postgres::keywords_of(endpoint);
  const auto setting_or = [&](const char* key, const char* keyword, const ConfigValue& fallback) {
    if (endpoint.keywords.contains(keyword)) return dbt::setting(options, key);
    return keywords[keyword].empty() ? fallback : ConfigValue(dbt::literal(keywords[keyword]));
  };
  const ConfigValue user =
      setting_or("user", "user", "{{ env_var('PGUSER', '') or env_var('USER') }}");
  const ConfigValue password = options.has("password") ? dbt::setting(options, "password")
                                                       : "{{ env_var('PGPASSWORD', '') }}";
  const ConfigValue port = as_number(setting_or("port", "port", "5432"));
  const ConfigValue schema = dbt::setting(options, "schema");
  return {.output = ConfigValue::map({{"type", "postgres"},
                                      {"host", setting_or("host", "host", "localhost")},
                                      {"port", port},
                                      {"user", user},
                                      {"password", password},
                                      {"dbname", setting_or("database", "dbname", user)},
                                      {"schema", schema},
                                      {"sslmode", setting_or("sslmode", "sslmode", {})}}),
          .source = ConfigValue::map({{"schema", schema}}),
          .real_name = postgres::real_name};
}

}  // namespace

Connector postgres_sink() {
  std::vector<Option> options = {
      {.name = "schema",
       .help = "The schema to create the tables in. Skippr creates it if it does not exist.",
       .default_value = "public",
       .env = "POSTGRES_SCHEMA"},
      {.name = "format",
       .help = "The format in which rows are sent with `COPY`.",
       .default_value = "binary",
       .choices = {"binary", "csv"}},
      {.name = "on_violation",
       .help = "What to do when a constraint or a trigger refuses a row: keep the table's rows "
               "waiting until the cause is fixed, or reject that row as a deadletter. In a table "
               "that mirrors another database, rows always wait.",
       .default_value = "wait",
       .choices = {"wait", "deadletter"}}};
  return {.spec = {.plugin = "Postgres",
                   .role = ConnectorRole::kDataSink,
                   .help = "Write tables to a PostgreSQL database.",
                   .options = postgres::with_connection_options(ConnectorRole::kDataSink,
                                                                std::move(options))},
          .make_sink = make,
          .dbt_profile = dbt_profile};
}

}  // namespace skippr

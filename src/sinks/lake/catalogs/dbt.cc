#include "sinks/lake/catalogs/dbt.h"

#include <string>

#include <fmt/format.h>

#include "connector/dbt_profile.h"
#include "connector/options/store_options.h"
#include "sinks/lake/catalogs/lake_options.h"

namespace skippr {
namespace {

/// Null if the catalog asks for no login.
ConfigValue catalog_secret(const Options& options) {
  ConfigValue secret = ConfigValue::map({{"type", "iceberg"}});
  if (options.has("token")) {
    secret.set("token", dbt::setting(options, "token"));
    return secret;
  }
  if (!options.has("credential")) return {};
  // The template is one `{{ env_var('NAME') }}`, and the value is `[id:]secret`.
  const std::string whole = dbt::setting(options, "credential").text;
  const std::string call = whole.substr(0, whole.rfind(' '));
  secret.set("client_id", call + ".split(':', 1)[:-1] | join }}");
  secret.set("client_secret", call + ".split(':', 1)[-1] }}");
  secret.set("oauth2_scope", dbt::setting(options, "scope"));
  secret.set("oauth2_server_uri", options.has("token_uri")
                                      ? dbt::setting(options, "token_uri").text
                                      : dbt::literal(options.text("uri").substr(
                                            0, options.text("uri").find_last_not_of('/') + 1)) +
                                            "/v1/oauth/tokens");
  return secret;
}

}  // namespace

DbtProfile local_lake_profile(const Options& options, const ConnectorContext& /*context*/) {
  const std::string warehouse = warehouse_uri(options);
  const std::string folder = (is_local(warehouse) ? local_path(warehouse).native() : warehouse) +
                             '/' + options.text("table_namespace") + '/';
  DbtProfile profile = dbt::through_duckdb({"iceberg"});
  profile.scan = [folder](const std::string& table, const Schema& /*schema*/) {
    return fmt::format("iceberg_scan({})", dbt::sql_string(folder + table));
  };
  return profile;
}

DbtProfile skippr_lake_profile(const Options& options, const ConnectorContext& context) {
  DbtProfile profile = local_lake_profile(options, context);
  if (!is_local(warehouse_uri(options))) {
    add_object_store(profile, options.object("object_store"), dbt::setting(options, "region"));
  }
  return profile;
}

DbtProfile rest_lake_profile(const Options& options, const ConnectorContext& /*context*/) {
  constexpr const char* kAlias = "lake";
  DbtProfile profile = dbt::through_duckdb({"iceberg"});
  ConfigValue connection = ConfigValue::map({{"endpoint", dbt::setting(options, "uri")}});
  if (const ConfigValue secret = catalog_secret(options); secret.is_null()) {
    connection.set("authorization_type", "none");
  } else {
    profile.output.set("secrets", ConfigValue::list({secret}));
  }
  const Options store = options.object("object_store");
  if (!is_local(options.optional_text("warehouse").value_or("")) &&
      store.optional_text("type") != "file") {
    add_object_store(profile, store, {});
  }
  profile.output.set(
      "attach",
      ConfigValue::list({ConfigValue::map({{"path", dbt::setting(options, "warehouse").text},
                                           {"alias", kAlias},
                                           {"type", "iceberg"},
                                           {"options", connection}})}));
  profile.source = ConfigValue::map(
      {{"database", kAlias}, {"schema", dbt::setting(options, "table_namespace")}});
  return profile;
}

}  // namespace skippr

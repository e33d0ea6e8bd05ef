#include "sql/s3_access.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/error.h"
#include "net/ca_bundle.h"
#include "store/s3/store.h"

namespace skippr::sql {
namespace {

std::string secret_options(const aws::S3Endpoint& endpoint) {
  const aws::Credentials& credentials = endpoint.credentials.value();
  std::string options = fmt::format(
      "TYPE s3, URL_STYLE '{}', REGION {}, KEY_ID {}, SECRET {}, "
      "SESSION_TOKEN {}",
      endpoint.path_style.value() ? "path" : "vhost", quote_literal(endpoint.region),
      quote_literal(credentials.access_key_id), quote_literal(credentials.secret_access_key),
      quote_literal(credentials.session_token));
  if (std::string_view host = endpoint.url; !host.empty()) {
    const bool is_plain = host.starts_with("http://");
    if (host.contains("://")) host.remove_prefix(host.find("://") + 3);
    while (host.ends_with('/')) host.remove_suffix(1);
    options += fmt::format(", ENDPOINT {}, USE_SSL {}", quote_literal(host), !is_plain);
  }
  return options;
}

void create_secret(Database& database, int number, const std::string& folder,
                   const aws::S3Endpoint& endpoint) {
  try {
    database.execute(fmt::format("CREATE TEMPORARY SECRET skippr_lake_{} ({}, SCOPE {})", number,
                                 secret_options(endpoint), quote_literal(folder)));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    // DuckDB's message may quote the statement.
    throw Error(ErrorKind::kConfig, fmt::format("SQL cannot use the credentials for {}", folder),
                "Check them, the region and the endpoint for stray characters.");
  }
}

}  // namespace

void add_remote_folders(const TableView& table, RemoteFolders& folders) {
  const auto folder_of = [](const std::string& uri) { return uri.substr(0, uri.rfind('/') + 1); };
  if (table.wal_bucket) folders.emplace(folder_of(table.wal.front().uri), table.wal_bucket.get());
  const LandedFiles& lake = table.lake;
  if (lake.files.empty() || !is_remote(lake.location)) return;
  const std::string home = lake.location.ends_with('/') ? lake.location : lake.location + '/';
  folders.emplace(home, lake.store);
  // Another engine may have put files elsewhere.
  const auto add = [&](const std::string& uri) {
    if (!uri.starts_with(home)) folders.emplace(folder_of(uri), lake.store);
  };
  for (const LandedFile& file : lake.files) {
    add(file.uri);
    std::ranges::for_each(file.deletes, add);
  }
}

void grant_s3_access(Database& database, const RemoteFolders& folders) {
  // The extension copies these from the environment into settings that anyone can list.
  for (const char* setting : {"s3_access_key_id", "s3_secret_access_key", "s3_session_token"}) {
    database.execute(fmt::format("RESET GLOBAL {}", setting));
  }
  // In this mode `*`, `[` and `?` in a key are only characters.
  database.execute("SET s3_url_compatibility_mode = true");
  // Files never change, so one look at each will do.
  database.execute("SET enable_http_metadata_cache = true");
  database.execute("SET enable_server_cert_verification = true");
  const char* own = std::getenv("AWS_CA_BUNDLE");
  if (const auto bundle = own != nullptr && *own != '\0' ? own : find_ca_bundle()) {
    database.execute("SET ca_cert_file = " + quote_literal(*bundle));
  }
  for (int secrets = 0; const auto& [folder, store] : folders) {
    create_secret(database, ++secrets, folder,
                  dynamic_cast<aws::S3Store&>(*store).endpoint(folder));
  }
}

}  // namespace skippr::sql

#include "sinks/lake/catalogs/lake_options.h"

#include <filesystem>
#include <utility>

#include <arrow/util/uri.h>

#include "net/http/client.h"
#include "store/s3/store.h"

namespace skippr {
namespace {

constexpr std::string_view kS3 = "s3://";

aws::S3Endpoint s3_endpoint(const Options& store, std::string region) {
  const bool is_r2 = store.optional_text("type") == "r2";
  aws::S3Endpoint endpoint;
  endpoint.region = store.optional_text("region").value_or(is_r2 ? "auto" : std::move(region));
  if (is_r2 || store.has("endpoint")) {
    endpoint.url = store.text("endpoint");
    if (!http::origin(endpoint.url)) {
      store.reject("endpoint", "this is not a URL", "Write it as in https://host:port.");
    }
  }
  if (store.has("path_style")) endpoint.path_style = store.boolean("path_style");
  if (store.has("access_key_id") || store.has("secret_access_key")) {
    endpoint.credentials.emplace();
    endpoint.credentials->access_key_id = store.text("access_key_id");
    endpoint.credentials->secret_access_key = store.secret("secret_access_key").reveal();
  }
  return endpoint;
}

}  // namespace

Option object_store_option() {
  return {.name = "object_store",
          .type = OptionType::kObject,
          .help = "How the tables' files are reached.",
          .members = {
              {.name = "type",
               .help = "The kind of store; follows the warehouse's scheme if unset.",
               .choices = {"file", "s3", "r2"}},
              {.name = "endpoint", .help = "The URL of an S3-compatible store; `r2` needs one."},
              {.name = "region", .help = "The store's region; `auto` for `r2` if unset."},
              {.name = "access_key_id", .help = "The store's own access key."},
              {.name = "secret_access_key", .help = "That key's secret.", .secret = true},
              {.name = "path_style",
               .type = OptionType::kBoolean,
               .help = "Put the bucket in the URL's path; the default with an `endpoint`."},
          }};
}

Option table_namespace_option() {
  return {.name = "table_namespace",
          .help = "The Iceberg namespace. No two pipelines may share one in the same catalog.",
          .default_value = "default"};
}

std::string folder_name(const Options& options, std::string_view key) {
  const std::string& name = options.text(key);
  if (name.empty() || name.starts_with('.') || name.contains('/') || name.contains('\0')) {
    options.reject(key, "this becomes the name of a file or a folder, and cannot be one",
                   "Use letters, digits, hyphens and underscores.");
  }
  return name;
}

std::string warehouse_uri(const Options& options) {
  std::string uri = options.text("warehouse");
  if (uri.starts_with("file:///")) {
    // Tools that make URIs escape spaces and the like, but Iceberg's readers unescape nothing.
    const std::filesystem::path path = arrow::util::UriUnescape(local_path(uri).native());
    uri = file_uri(path.lexically_normal());
  } else if (!uri.starts_with(kS3) || uri.size() == kS3.size() || uri[kS3.size()] == '/') {
    options.reject("warehouse", "this is neither an S3 URI nor an absolute file URI",
                   "Write it as in s3://bucket/lake or file:///data/lake.");
  }
  while (uri.ends_with('/') && uri != "file:///") uri.pop_back();
  return uri;
}

bool is_local(std::string_view uri) { return uri.starts_with("file:") || uri.starts_with('/'); }

std::unique_ptr<ObjectStore> make_store(const Options& options, bool local, std::string region,
                                        const ConnectorContext& context) {
  const Options store = options.object("object_store");
  if (store.has("type") && (store.text("type") == "file") != local) {
    options.reject("object_store.type",
                   local ? "a file:// warehouse needs the type `file`"
                         : "the type `file` needs a file:/// warehouse",
                   "Change one of the two, or leave the type out.");
  }
  if (local) return make_file_store(*context.disk);
  return aws::make_s3_store(s3_endpoint(store, std::move(region)), {}, context.stop);
}

Lake lake_at(const std::string& warehouse, const std::string& space,
             std::unique_ptr<ObjectStore> store) {
  Lake lake{.store = std::move(store), .space = space, .location = warehouse + '/' + space};
  if (is_local(warehouse)) lake.local_paths = {local_path(warehouse), local_path(lake.location)};
  return lake;
}

}  // namespace skippr

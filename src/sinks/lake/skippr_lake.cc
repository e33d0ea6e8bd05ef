#include "sinks/lake/skippr_lake.h"

#include <utility>

#include <arrow/util/uri.h>

#include "iceberg/catalogs/sqlite_catalog.h"
#include "sinks/lake/lake_sink.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// What other engines must call the SQLite catalog.
constexpr const char* kCatalogName = "skippr";

std::vector<Option> declare_options() {
  using enum OptionType;
  return {
      {.name = "warehouse",
       .help = "The root of the tables' files, as in `file:///data/lake`.",
       .required = true},
      {.name = "catalog_table",
       .help = "The catalog's name. A SQLite catalog is the file `{warehouse}/{catalog_table}.db`.",
       .required = true},
      {.name = "table_namespace",
       .help = "The Iceberg namespace. No two pipelines may share one in the same catalog.",
       .default_value = "default"},
      {.name = "region", .help = "The AWS region of a DynamoDB catalog."},
      {.name = "catalog",
       .help = "`sqlite` if the warehouse is local and no `region` is set, else `dynamodb`.",
       .choices = {"sqlite", "dynamodb"}},
      {.name = "object_store",
       .type = kObject,
       .help = "How the warehouse is reached.",
       .members =
           {
               {.name = "type",
                .help = "The kind of store; follows the warehouse's scheme if unset.",
                .choices = {"file", "s3", "r2"}},
               {.name = "endpoint", .help = "The URL of an S3-compatible store."},
               {.name = "region", .help = "The store's region."},
               {.name = "access_key_id", .help = "The store's own access key."},
               {.name = "secret_access_key", .help = "That key's secret.", .secret = true},
               {.name = "path_style",
                .type = kBoolean,
                .help = "Put the bucket in the URL's path instead of its host."},
           }},
  };
}

std::string folder_name(const Options& options, std::string_view key) {
  const std::string& name = options.text(key);
  if (name.empty() || name.starts_with('.') || name.contains('/') || name.contains('\0')) {
    options.reject(key, "this becomes the name of a file or a folder, and cannot be one",
                   "Use letters, digits, hyphens and underscores.");
  }
  return name;
}

fs::path local_warehouse(const Options& options) {
  const std::string& uri = options.text("warehouse");
  if (!uri.starts_with("file:///")) {
    options.reject("warehouse", "this release writes only to local warehouses",
                   "Give an absolute path after file://, as in file:///data/lake.");
  }
  if (options.object("object_store").optional_text("type").value_or("file") != "file") {
    options.reject("object_store.type", "a file:// warehouse needs the type `file`",
                   "Set it to file, or leave it out.");
  }
  if (options.optional_text("catalog").value_or(options.has("region") ? "dynamodb" : "sqlite") !=
      "sqlite") {
    options.reject(options.has("catalog") ? "catalog" : "region",
                   "this asks for a DynamoDB catalog, and this release has only the SQLite one",
                   "Set `catalog: sqlite`.");
  }
  // Tools that make URIs escape spaces and the like, but Iceberg's readers unescape nothing.
  return fs::path(arrow::util::UriUnescape(local_path(uri).native())).lexically_normal();
}

std::unique_ptr<Sink> make(const Options& options, const ConnectorContext& context) {
  const fs::path warehouse = local_warehouse(options);
  const fs::path catalog_file = warehouse / (folder_name(options, "catalog_table") + ".db");
  const std::string space = folder_name(options, "table_namespace");
  Lake lake{.store = make_file_store(*context.disk),
            .space = space,
            .location = file_uri(warehouse / space),
            .local_paths = {warehouse, warehouse / space, catalog_file}};
  lake.catalog =
      iceberg::make_sqlite_catalog(catalog_file, kCatalogName, *lake.store, *context.disk);
  return make_lake_sink(std::move(lake), context.log);
}

}  // namespace

Connector skippr_lake_sink() {
  return {.spec = {.plugin = "SkipprLake",
                   .role = ConnectorRole::kDataSink,
                   .help = "Iceberg tables that Skippr's SQL reads together with the WAL.",
                   .options = declare_options()},
          .make_sink = make};
}

}  // namespace skippr

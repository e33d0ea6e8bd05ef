#include "iceberg/catalogs/glue_catalog.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "iceberg/catalogs/pointer_catalog.h"
#include "iceberg/catalogs/reply_json.h"
#include "net/aws/json_client.h"

namespace skippr::iceberg {
namespace {

constexpr std::string_view kNoSuchEntity = "EntityNotFoundException";
constexpr std::string_view kExists = "AlreadyExistsException";
constexpr std::string_view kRaced = "ConcurrentModificationException";

/// In Hive's notation, which is for display: engines read the metadata file.
std::string glue_type(const Field& field) {
  std::vector<std::string> parts;
  parts.reserve(field.children.size());
  for (const Field& child : field.children) {
    parts.push_back((field.type.id == TypeId::kStruct ? child.name + ':' : "") + glue_type(child));
  }
  switch (field.type.id) {
    case TypeId::kLong: return "bigint";
    case TypeId::kTime:
    case TypeId::kUuid: return "string";
    case TypeId::kTimestampTz: return "timestamp";
    case TypeId::kFixed: return "binary";
    case TypeId::kDecimal:
      return fmt::format("decimal({},{})", field.type.precision, field.type.scale);
    case TypeId::kStruct: return fmt::format("struct<{}>", fmt::join(parts, ","));
    case TypeId::kList: return fmt::format("array<{}>", fmt::join(parts, ","));
    case TypeId::kMap: return fmt::format("map<{}>", fmt::join(parts, ","));
    default: return to_string(field.type);
  }
}

/// Keeps the comments on the columns that Glue has now.
Json glue_columns(const Schema& schema, const Json& current) {
  std::map<std::string, std::string> comments;
  for (const Json& column : current) {
    comments[text_at(column, "/Parameters/iceberg.field.id")] = text_at(column, "/Comment");
  }
  Json columns = Json::array();
  for (const Field& field : schema.fields) {
    const std::string id = std::to_string(field.id);
    Json column = {{"Name", field.name},
                   {"Type", glue_type(field)},
                   {"Parameters",
                    {{"iceberg.field.id", id},
                     {"iceberg.field.optional", field.required ? "false" : "true"},
                     {"iceberg.field.current", "true"}}}};
    if (!comments[id].empty()) column["Comment"] = comments[id];
    columns.push_back(std::move(column));
  }
  return columns;
}

/// UpdateTable replaces the whole entry, so this carries over what others put into `current`.
Json table_input(const std::string& name, const TableVersion& next, const Json& current) {
  Json input = {{"Name", name}, {"TableType", "EXTERNAL_TABLE"}};
  for (const char* kept : {"Description", "Owner", "Retention", "Parameters"}) {
    if (current.contains(kept)) input[kept] = current.at(kept);
  }
  Json& parameters = input["Parameters"];
  if (parameters.contains("metadata_location")) {
    parameters["previous_metadata_location"] = parameters["metadata_location"];
  }
  parameters["table_type"] = "ICEBERG";
  parameters["metadata_location"] = next.metadata_location;
  const Json columns = current.value("/StorageDescriptor/Columns"_json_pointer, Json::array());
  input["StorageDescriptor"] = {{"Location", next.metadata.location},
                                {"Columns", glue_columns(next.metadata.current_schema(), columns)}};
  return input;
}

std::string pointer_in(const Json& entry, const TableName& table) {
  std::string location = text_at(entry, "/Parameters/metadata_location");
  if (location.empty() ||
      !equals_ignoring_case(text_at(entry, "/Parameters/table_type"), "iceberg")) {
    throw Error(ErrorKind::kConfig,
                fmt::format("{} in Glue is not an Iceberg table", to_string(table)),
                "Use another `glue_database_name`, or drop that table.");
  }
  return location;
}

class GlueCatalog final : public PointerCatalog {
 public:
  GlueCatalog(std::string catalog_id, std::string region, ObjectStore& store, std::stop_token stop)
      : PointerCatalog(store),
        catalog_id_(std::move(catalog_id)),
        client_(aws::kGlue, std::move(region), std::move(stop)) {}

 private:
  std::optional<std::string> read_pointer(const TableName& table) override {
    const Json entry = get_table(table);
    if (entry.empty()) return std::nullopt;
    return pointer_in(entry, table);
  }

  bool swap_pointer(const TableName& table, const std::optional<std::string>& expected,
                    const TableVersion& next) override {
    const Json entry = expected ? get_table(table) : Json::object();
    if (expected && (entry.empty() || pointer_in(entry, table) != expected)) return false;
    Json request = {{"DatabaseName", table.space},
                    {"TableInput", table_input(table.name, next, entry)}};
    if (!expected) {
      create_database(table.space);
      return !call("CreateTable", request, {kExists, kRaced}, aws::InDoubt::kThrow).is_null();
    }
    const std::string version = text_at(entry, "/VersionId");
    if (version.empty()) {
      throw Error(ErrorKind::kConfig, "Glue gives no VersionId, so a commit could undo another's",
                  "Check that the endpoint is AWS Glue's own.");
    }
    request["VersionId"] = version;
    request["SkipArchive"] = true;  // Glue limits the versions that a table may have.
    return !call("UpdateTable", request, {kRaced, kNoSuchEntity}, aws::InDoubt::kThrow).is_null();
  }

  /// Empty if there is no such table.
  Json get_table(const TableName& table) {
    const Json reply =
        call("GetTable", {{"DatabaseName", table.space}, {"Name", table.name}}, {kNoSuchEntity});
    return reply.is_null() ? Json::object() : reply.value("Table", Json::object());
  }

  /// Asks first, since a role that may create tables often may not create databases.
  void create_database(const std::string& name) {
    if (!call("GetDatabase", {{"Name", name}}, {kNoSuchEntity}).is_null()) return;
    call("CreateDatabase", {{"DatabaseInput", {{"Name", name}}}}, {kExists});
  }

  /// The reply, or null if Glue refuses with one of the types `foreseen`.
  Json call(std::string_view operation, Json request,
            std::initializer_list<std::string_view> foreseen,
            aws::InDoubt in_doubt = aws::InDoubt::kRepeat) {
    if (!catalog_id_.empty()) request["CatalogId"] = catalog_id_;
    auto reply = client_.try_call(operation, request, in_doubt);
    if (reply) return *std::move(reply);
    if (std::ranges::contains(foreseen, reply.error().type)) return nullptr;
    throw Error(reply.error().error);
  }

  std::string catalog_id_;
  aws::JsonClient client_;
};

}  // namespace

std::unique_ptr<Catalog> make_glue_catalog(std::string catalog_id, std::string region,
                                           ObjectStore& store, std::stop_token stop) {
  return std::make_unique<GlueCatalog>(std::move(catalog_id), std::move(region), store,
                                       std::move(stop));
}

}  // namespace skippr::iceberg

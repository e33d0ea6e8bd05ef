#include "iceberg/catalogs/dynamodb_catalog.h"

#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "base/time.h"
#include "iceberg/catalogs/pointer_catalog.h"
#include "iceberg/catalogs/reply_json.h"
#include "net/aws/dynamodb_table.h"

namespace skippr::iceberg {
namespace {

using aws::DynamoDbTable;
using Keys = DynamoDbTable::Keys;

constexpr const char* kLocation = "p.metadata_location";
constexpr const char* kConditionFailed = DynamoDbTable::kConditionFailed;

Json text(const std::string& value) { return {{"S", value}}; }
Json now() { return {{"N", std::to_string(now_millis())}}; }

Json key_of(const TableName& table, const Keys& keys) {
  // Under other keys, other programs' items are about.
  return keys.of((keys.is_standard() ? "" : "iceberg#") + to_string(table), table.space);
}

class DynamoDbCatalog final : public PointerCatalog {
 public:
  DynamoDbCatalog(std::string table, std::string region, ObjectStore& store, std::stop_token stop)
      : PointerCatalog(store),
        table_(std::move(table), "the catalog", std::move(region), std::move(stop)) {}

 private:
  std::optional<std::string> read_pointer(const TableName& table) override {
    const std::optional<Keys> keys = table_.find_keys();
    if (!keys) return std::nullopt;
    const Json reply =
        table_.call("GetItem", {{"Key", key_of(table, *keys)}, {"ConsistentRead", true}});
    if (!reply.contains("Item")) return std::nullopt;
    std::string location = text_at(reply, fmt::format("/Item/{}/S", kLocation));
    if (location.empty()) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the item for {} in the DynamoDB table {} is not an Iceberg table",
                              to_string(table), table_.name()),
                  "Use another `table_namespace` or `catalog_table`.");
    }
    return location;
  }

  bool swap_pointer(const TableName& table, const std::optional<std::string>& expected,
                    const TableVersion& next) override {
    const Keys keys = table_.find_or_create_keys();
    if (expected) return update(key_of(table, keys), *expected, next.metadata_location);
    if (keys.is_standard()) {
      put_if_absent(keys, keys.of("NAMESPACE", table.space), aws::InDoubt::kRepeat);
    }
    Json item = key_of(table, keys);
    item["p.table_type"] = text("ICEBERG");
    item[kLocation] = text(next.metadata_location);
    return put_if_absent(keys, std::move(item), aws::InDoubt::kThrow);
  }

  /// Java's writers make their condition on `v`, so it changes too.
  bool update(const Json& key, const std::string& expected, const std::string& next) {
    const Json request = {
        {"Key", key},
        {"ConditionExpression", "#location = :expected"},
        {"UpdateExpression", "SET #location = :next, #previous = :expected, v = :v, #at = :now"},
        {"ExpressionAttributeNames",
         {{"#location", kLocation},
          {"#previous", "p.previous_metadata_location"},
          {"#at", "updated_at"}}},
        {"ExpressionAttributeValues",
         {{":expected", text(expected)},
          {":next", text(next)},
          {":v", text(random_uuid())},
          {":now", now()}}}};
    return !table_.call("UpdateItem", request, kConditionFailed, aws::InDoubt::kThrow).is_null();
  }

  bool put_if_absent(const Keys& keys, Json item, aws::InDoubt in_doubt) {
    item["v"] = text(random_uuid());
    item["created_at"] = item["updated_at"] = now();
    const Json request = {{"Item", std::move(item)},
                          {"ConditionExpression", "attribute_not_exists(#key)"},
                          {"ExpressionAttributeNames", {{"#key", keys.hash}}}};
    return !table_.call("PutItem", request, kConditionFailed, in_doubt).is_null();
  }

  DynamoDbTable table_;
};

}  // namespace

std::unique_ptr<Catalog> make_dynamodb_catalog(std::string table, std::string region,
                                               ObjectStore& store, std::stop_token stop) {
  return std::make_unique<DynamoDbCatalog>(std::move(table), std::move(region), store,
                                           std::move(stop));
}

}  // namespace skippr::iceberg

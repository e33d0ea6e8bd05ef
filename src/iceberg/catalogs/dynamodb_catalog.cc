#include "iceberg/catalogs/dynamodb_catalog.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "base/time.h"
#include "iceberg/catalogs/pointer_catalog.h"
#include "iceberg/catalogs/reply_json.h"
#include "io/aws/json_client.h"

namespace skippr::iceberg {
namespace {

constexpr const char* kIdentifier = "identifier";
constexpr const char* kNamespace = "namespace";
constexpr const char* kLocation = "p.metadata_location";
constexpr const char* kConditionFailed = "ConditionalCheckFailedException";

Json text(const std::string& value) { return {{"S", value}}; }
Json now() { return {{"N", std::to_string(now_millis())}}; }

/// The names of the DynamoDB table's keys.
struct Keys {
  std::string hash;
  std::string range;  ///< Empty if it has none.

  bool is_standard() const { return hash == kIdentifier && range == kNamespace; }

  Json of(const TableName& table) const {
    // Under other keys, other programs' items are about.
    Json key = {{hash, text((is_standard() ? "" : "iceberg#") + to_string(table))}};
    if (!range.empty()) key[range] = text(table.space);
    return key;
  }
};

Json key_schema(const char* hash, const char* range) {
  return Json::array({{{"AttributeName", hash}, {"KeyType", "HASH"}},
                      {{"AttributeName", range}, {"KeyType", "RANGE"}}});
}

Json standard_layout() {
  const Json index = {{"IndexName", "namespace-identifier"},
                      {"KeySchema", key_schema(kNamespace, kIdentifier)},
                      {"Projection", {{"ProjectionType", "KEYS_ONLY"}}}};
  Json layout = {{"KeySchema", key_schema(kIdentifier, kNamespace)},
                 {"GlobalSecondaryIndexes", Json::array({index})},
                 {"BillingMode", "PAY_PER_REQUEST"}};
  for (const char* key : {kIdentifier, kNamespace}) {
    layout["AttributeDefinitions"].push_back({{"AttributeName", key}, {"AttributeType", "S"}});
  }
  return layout;
}

Keys keys_in(const Json& description) {
  Keys keys;
  for (const Json& key : description.value("KeySchema", Json::array())) {
    (text_at(key, "/KeyType") == "HASH" ? keys.hash : keys.range) = text_at(key, "/AttributeName");
  }
  for (const Json& attribute : description.value("AttributeDefinitions", Json::array())) {
    const std::string name = text_at(attribute, "/AttributeName");
    if ((name == keys.hash || name == keys.range) && text_at(attribute, "/AttributeType") != "S") {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the key '{}' of the DynamoDB table {} is not a string", name,
                              text_at(description, "/TableName")),
                  "Name a table whose keys are strings, or one that does not exist yet.");
    }
  }
  return keys;
}

class DynamoDbCatalog final : public PointerCatalog {
 public:
  DynamoDbCatalog(std::string table, std::string region, ObjectStore& store, std::stop_token stop)
      : PointerCatalog(store),
        name_(std::move(table)),
        client_(aws::kDynamoDb, std::move(region), std::move(stop)) {}

 private:
  std::optional<std::string> read_pointer(const TableName& table) override {
    const std::optional<Keys> keys = find_keys();
    if (!keys) return std::nullopt;
    const Json reply = call("GetItem", {{"Key", keys->of(table)}, {"ConsistentRead", true}});
    if (!reply.contains("Item")) return std::nullopt;
    std::string location = text_at(reply, fmt::format("/Item/{}/S", kLocation));
    if (location.empty()) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the item for {} in the DynamoDB table {} is not an Iceberg table",
                              to_string(table), name_),
                  "Use another `table_namespace` or `catalog_table`.");
    }
    return location;
  }

  bool swap_pointer(const TableName& table, const std::optional<std::string>& expected,
                    const TableVersion& next) override {
    const Keys keys = find_or_create_keys();
    if (expected) return update(keys.of(table), *expected, next.metadata_location);
    if (keys.is_standard()) {
      const Json item = {{kIdentifier, text("NAMESPACE")}, {kNamespace, text(table.space)}};
      put_if_absent(keys, item, aws::InDoubt::kRepeat);
    }
    Json item = keys.of(table);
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
    return !call("UpdateItem", request, kConditionFailed, aws::InDoubt::kThrow).is_null();
  }

  bool put_if_absent(const Keys& keys, Json item, aws::InDoubt in_doubt) {
    item["v"] = text(random_uuid());
    item["created_at"] = item["updated_at"] = now();
    const Json request = {{"Item", std::move(item)},
                          {"ConditionExpression", "attribute_not_exists(#key)"},
                          {"ExpressionAttributeNames", {{"#key", keys.hash}}}};
    return !call("PutItem", request, kConditionFailed, in_doubt).is_null();
  }

  /// Nothing until the DynamoDB table exists and can be used.
  std::optional<Keys> find_keys() {
    const std::lock_guard lock(mutex_);
    if (keys_) return keys_;
    const Json reply = call("DescribeTable", Json::object(), "ResourceNotFoundException");
    if (reply.is_null()) return std::nullopt;
    if (text_at(reply, "/Table/TableStatus") == "CREATING") {
      // One that is being restored from a backup is not empty.
      if (!reply.at("Table").contains("RestoreSummary")) return std::nullopt;
      throw not_ready();
    }
    return keys_ = keys_in(reply.value("Table", Json::object()));
  }

  Keys find_or_create_keys() {
    constexpr int kPolls = 300;
    constexpr int kLongestBackOff = 4;
    for (int poll = 0; poll < kPolls; ++poll) {
      if (std::optional<Keys> keys = find_keys()) return *std::move(keys);
      if (poll == 0) call("CreateTable", standard_layout(), "ResourceInUseException");
      client_.back_off(std::min(poll, kLongestBackOff));
    }
    throw not_ready();
  }

  Error not_ready() const {
    return {ErrorKind::kRetryable,
            fmt::format("the DynamoDB table {} is still being created", name_),
            "Run again once it is active."};
  }

  /// The reply, or null if DynamoDB refuses with the type `foreseen`.
  Json call(std::string_view operation, Json request,
            std::optional<std::string_view> foreseen = std::nullopt,
            aws::InDoubt in_doubt = aws::InDoubt::kRepeat) {
    request["TableName"] = name_;
    auto reply = client_.try_call(operation, request, in_doubt);
    if (reply) return *std::move(reply);
    if (reply.error().type == foreseen) return nullptr;
    throw reply.error().error.at("the catalog " + name_);
  }

  std::string name_;
  aws::JsonClient client_;
  std::mutex mutex_;
  std::optional<Keys> keys_;
};

}  // namespace

std::unique_ptr<Catalog> make_dynamodb_catalog(std::string table, std::string region,
                                               ObjectStore& store, std::stop_token stop) {
  return std::make_unique<DynamoDbCatalog>(std::move(table), std::move(region), store,
                                           std::move(stop));
}

}  // namespace skippr::iceberg

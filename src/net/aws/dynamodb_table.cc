#include "net/aws/dynamodb_table.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace skippr::aws {
namespace {

using Json = nlohmann::json;

Json key_schema(const char* hash, const char* range) {
  return Json::array({{{"AttributeName", hash}, {"KeyType", "HASH"}},
                      {{"AttributeName", range}, {"KeyType", "RANGE"}}});
}

Json standard_layout() {
  constexpr const char* kHash = DynamoDbTable::kIdentifier;
  constexpr const char* kRange = DynamoDbTable::kNamespace;
  const Json index = {{"IndexName", "namespace-identifier"},
                      {"KeySchema", key_schema(kRange, kHash)},
                      {"Projection", {{"ProjectionType", "KEYS_ONLY"}}}};
  Json layout = {{"KeySchema", key_schema(kHash, kRange)},
                 {"GlobalSecondaryIndexes", Json::array({index})},
                 {"BillingMode", "PAY_PER_REQUEST"}};
  for (const char* key : {kHash, kRange}) {
    layout["AttributeDefinitions"].push_back({{"AttributeName", key}, {"AttributeType", "S"}});
  }
  return layout;
}

DynamoDbTable::Keys keys_in(const Json& description, const std::string& table) {
  DynamoDbTable::Keys keys;
  for (const Json& key : description.value("KeySchema", Json::array())) {
    (key.value("KeyType", "") == "HASH" ? keys.hash : keys.range) = key.value("AttributeName", "");
  }
  for (const Json& attribute : description.value("AttributeDefinitions", Json::array())) {
    const std::string name = attribute.value("AttributeName", "");
    if ((name == keys.hash || name == keys.range) && attribute.value("AttributeType", "") != "S") {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the key '{}' of the DynamoDB table {} is not a string", name, table),
                  "Name a table whose keys are strings, or one that does not exist yet.");
    }
  }
  return keys;
}

}  // namespace

Json DynamoDbTable::Keys::of(const std::string& hash_value, const std::string& range_value) const {
  Json key;
  key[hash]["S"] = hash_value;
  if (!range.empty()) key[range]["S"] = range_value;
  return key;
}

DynamoDbTable::DynamoDbTable(std::string name, std::string role, std::string region,
                             std::stop_token stop)
    : name_(std::move(name)),
      role_(std::move(role)),
      client_(kDynamoDb, std::move(region), std::move(stop)) {}

std::optional<DynamoDbTable::Keys> DynamoDbTable::find_keys() {
  const std::scoped_lock lock(mutex_);
  if (keys_) return keys_;
  const Json reply = call("DescribeTable", Json::object(), "ResourceNotFoundException");
  if (reply.is_null()) return std::nullopt;
  const Json description = reply.value("Table", Json::object());
  if (description.value("TableStatus", "") == "CREATING") {
    // One that is being restored from a backup is not empty.
    if (!description.contains("RestoreSummary")) return std::nullopt;
    throw not_ready();
  }
  return keys_ = keys_in(description, name_);
}

DynamoDbTable::Keys DynamoDbTable::find_or_create_keys() {
  constexpr int kPolls = 300;
  constexpr int kLongestBackOff = 4;
  for (int poll = 0; poll < kPolls; ++poll) {
    if (std::optional<Keys> keys = find_keys()) return *std::move(keys);
    if (poll == 0) call("CreateTable", standard_layout(), "ResourceInUseException");
    client_.back_off(std::min(poll, kLongestBackOff));
  }
  throw not_ready();
}

Json DynamoDbTable::call(std::string_view operation, Json request,
                         std::optional<std::string_view> foreseen, InDoubt in_doubt) {
  request["TableName"] = name_;
  auto reply = client_.try_call(operation, request, in_doubt);
  if (reply) return *std::move(reply);
  if (reply.error().type == foreseen) return nullptr;
  throw reply.error().error.at(role_ + ' ' + name_);
}

Error DynamoDbTable::not_ready() const {
  return {ErrorKind::kRetryable, fmt::format("the DynamoDB table {} is still being created", name_),
          "Run again once it is active."};
}

}  // namespace skippr::aws

#include <utility>

#include <arrow/util/base64.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "net/aws/dynamodb_table.h"
#include "wal/shared/swap_store.h"

namespace skippr {
namespace {

using aws::DynamoDbTable;
using Json = nlohmann::json;

/// An item holds 400 KB, names and keys included.
constexpr std::size_t kMaxBytes = 350'000;

class DynamoDbSwapStore final : public SwapStore {
 public:
  DynamoDbSwapStore(std::string table, std::string region, std::string prefix, std::stop_token stop)
      : table_(std::move(table), "the store", std::move(region), std::move(stop)),
        prefix_(std::move(prefix)) {}

  std::string name_of(const std::string& name) const override {
    return fmt::format("{}{} in the DynamoDB table {}", prefix_, name, table_.name());
  }

  std::size_t max_bytes() const override { return kMaxBytes; }

  std::optional<Value> read(const std::string& name) override {
    const auto keys = table_.find_keys();
    if (!keys) return std::nullopt;
    const Json reply =
        table_.call("GetItem", {{"Key", key_of(name, *keys)}, {"ConsistentRead", true}});
    if (!reply.contains("Item")) return std::nullopt;
    const auto text_at = [&](const char* path) {
      return reply.value(Json::json_pointer(path), "");
    };
    // Whoever reads a damaged value says so.
    return Value{arrow::util::base64_decode(text_at("/Item/content/B")).ValueOr(""),
                 text_at("/Item/v/S")};
  }

  void put(const std::string& name, std::string_view content) override {
    table_.call("PutItem", {{"Item", item_of(name, content, random_uuid())}});
  }

  void remove(const std::string& name) override {
    if (const auto keys = table_.find_keys()) {
      table_.call("DeleteItem", {{"Key", key_of(name, *keys)}});
    }
  }

 private:
  std::optional<std::string> try_to_swap(const std::string& name, std::string_view content,
                                         const std::string& version) override {
    const std::string next = random_uuid();
    Json request = {{"Item", item_of(name, content, next)}};
    request["ConditionExpression"] = version.empty() ? "attribute_not_exists(v)" : "v = :v";
    if (!version.empty()) request["ExpressionAttributeValues"][":v"]["S"] = version;
    const Json reply = table_.call("PutItem", request, DynamoDbTable::kConditionFailed);
    return reply.is_null() ? std::nullopt : std::optional(next);
  }

  /// No Iceberg namespace has such a name, so a catalog in the same table never lists these items.
  Json key_of(const std::string& name, const DynamoDbTable::Keys& keys) const {
    return keys.of(prefix_ + name, "skippr#state");
  }

  Json item_of(const std::string& name, std::string_view content, const std::string& version) {
    Json item = key_of(name, table_.find_or_create_keys());
    item["content"]["B"] = arrow::util::base64_encode(content);
    item["v"]["S"] = version;
    return item;
  }

  DynamoDbTable table_;
  std::string prefix_;
};

}  // namespace

SwapStoreMaker dynamodb_swap_store(std::string table, std::string region, std::string prefix) {
  return [table = std::move(table), region = std::move(region),
          prefix = std::move(prefix)](std::stop_token stop) {
    return std::make_unique<DynamoDbSwapStore>(table, region, prefix, std::move(stop));
  };
}

}  // namespace skippr

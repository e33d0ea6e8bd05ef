#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "net/aws/json_client.h"

namespace skippr::aws {

/// A table whose keys are strings, whatever their names. One that we create has the layout of
/// Iceberg's DynamoDbCatalog, so that a catalog and a journal can share it. Thread-safe.
class DynamoDbTable {
 public:
  static constexpr const char* kIdentifier = "identifier";
  static constexpr const char* kNamespace = "namespace";
  static constexpr const char* kConditionFailed = "ConditionalCheckFailedException";

  /// The names of the table's keys.
  struct Keys {
    std::string hash;
    std::string range;  ///< Empty if it has none.

    bool is_standard() const { return hash == kIdentifier && range == kNamespace; }

    /// The key of an item, with `range_value` if there is a place for it.
    nlohmann::json of(const std::string& hash_value, const std::string& range_value) const;
  };

  /// Errors call it by its `role`, such as "the catalog". The rest is as in JsonClient.
  DynamoDbTable(std::string name, std::string role, std::string region, std::stop_token stop);

  const std::string& name() const { return name_; }

  /// Nothing until the table exists and can be used.
  std::optional<Keys> find_keys();
  Keys find_or_create_keys();

  /// The reply, or null if DynamoDB refuses with the type `foreseen`.
  nlohmann::json call(std::string_view operation, nlohmann::json request,
                      std::optional<std::string_view> foreseen = std::nullopt,
                      InDoubt in_doubt = InDoubt::kRepeat);

 private:
  Error not_ready() const;

  std::string name_;
  std::string role_;
  JsonClient client_;
  std::mutex mutex_;
  std::optional<Keys> keys_;
};

}  // namespace skippr::aws

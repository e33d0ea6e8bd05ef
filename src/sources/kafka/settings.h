#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "connector/connector.h"

namespace skippr::kafka {

/// A `Kafka` block, checked.
struct Settings {
  /// Throws kConfig.
  Settings(const Options& block, const ConnectorContext& context);

  /// What librdkafka said, without any secret that it may quote.
  std::string censor(std::string text) const;

  /// Throws kConfig for a broker that `needs_loopback` rules out.
  [[noreturn]] void refuse_cleartext_login() const;

  Options options;
  Logger log;
  std::stop_token stop;
  /// The stream of each topic.
  std::map<std::string, std::string> streams;
  /// For librdkafka. They hold secrets.
  std::map<std::string, std::string> properties;
  std::chrono::seconds timeout;
  bool starts_at_end;
  bool skips_lost_messages;
  bool skips_unusable_messages;
  /// The login has a secret in clear text, and the config does not let it leave the machine.
  bool needs_loopback;
  bool is_debezium;
  bool allows_missing_schemas;
  bool trusts_before;
  bool includes_metadata;
  bool publishes_offsets;
};

std::vector<Option> declare_options();

}  // namespace skippr::kafka

#include "sources/kafka/settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "connector/stream_source.h"
#include "net/ca_bundle.h"
#include "net/http/server.h"
#include "schema/names.h"

namespace skippr::kafka {
namespace {

using Properties = std::map<std::string, std::string>;

bool is_secret(std::string_view property) {
  constexpr std::array kWords = {"password", "passphrase", "secret", ".pem", ".config"};
  return std::ranges::any_of(kWords, [&](const char* word) { return property.contains(word); });
}

bool is_topic_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  });
}

std::map<std::string, std::string> read_streams(const Options& options) {
  const std::string only = single_stream(options);
  std::map<std::string, std::string> streams;
  std::map<std::string, std::string> topics;
  for (const std::string& topic : options.list("topic")) {
    if (!is_topic_name(topic)) {
      options.reject("topic", fmt::format("'{}' cannot name a topic", topic),
                     "List each topic by its name. Patterns are not supported.");
    }
    streams[topic] = only.empty() ? table_name("kafka_" + topic) : only;
    const std::string& stream = streams[topic];
    const std::string& first = topics.try_emplace(stream, topic).first->second;
    if (only.empty() && first != topic) {
      options.reject("topic", fmt::format("{} and {} would both go to {}", first, topic, stream),
                     "Set `namespace` if that is meant, or give one a pipeline of its own.");
    }
    if (stream.size() > kMaxTableNameBytes) {
      options.reject("topic", fmt::format("{} is too long to name a table", topic),
                     "Set `namespace`.");
    }
  }
  if (streams.empty()) options.reject("topic", "the list is empty", "Name a topic.");
  return streams;
}

/// Those that the config's own keys set, or that reading each message once depends on.
Properties fixed_properties(const Options& options) {
  Properties properties = {
      {"bootstrap.servers", fmt::to_string(fmt::join(options.list("brokers"), ","))},
      // librdkafka assigns partitions only to a consumer with a group, though it never joins it.
      {"group.id", options.optional_text("group_id").value_or("skippr")},
      {"security.protocol", options.text("security_protocol")},
      {"allow.auto.create.topics", "false"},
      {"auto.offset.reset", "error"},
      {"enable.auto.commit", "false"},
      {"enable.partition.eof", "true"},
      {"isolation.level", "read_committed"},
  };
  if (options.list("brokers").empty()) {
    options.reject("brokers", "the list is empty", "Name a broker, as host:port.");
  }
  if (!options.text("security_protocol").starts_with("sasl")) {
    for (const char* key : {"sasl_mechanism", "sasl_username", "sasl_password"}) {
      if (!options.is_set(key)) continue;
      options.reject(key, "security_protocol does not use SASL",
                     "Set security_protocol to sasl_ssl or sasl_plaintext.");
    }
    return properties;
  }
  properties["sasl.mechanism"] = options.text("sasl_mechanism");
  if (options.text("sasl_mechanism") != "OAUTHBEARER") {
    properties["sasl.username"] = options.text("sasl_username");
    properties["sasl.password"] = options.secret("sasl_password").reveal();
  }
  return properties;
}

/// The name in fixed_properties() of one that librdkafka knows by several.
std::string usual_name(const std::string& property) {
  if (property == "metadata.broker.list") return "bootstrap.servers";
  if (property == "sasl.mechanisms") return "sasl.mechanism";
  return property == "topic.auto.offset.reset" ? "auto.offset.reset" : property;
}

Properties read_properties(const Options& options, const ConnectorContext& context) {
  Properties properties = fixed_properties(options);
  for (const auto& [name, value] : options.text_map("properties")) {
    const bool is_path =
        (name.ends_with(".location") || name.ends_with(".file")) && value != "probe";
    if (properties
            .emplace(usual_name(name), is_path ? (context.project_folder / value).string() : value)
            .second) {
      continue;
    }
    options.reject("properties", fmt::format("Skippr sets {} itself", name),
                   "Remove it, and use the source's own key if there is one.");
  }
  const std::int64_t queue_kilobytes =
      std::clamp<std::int64_t>(context.read_ahead_bytes >> 10, 1 << 10, 64 << 10);
  properties.insert({
      {"client.id", "skippr"},
      {"check.crcs", "true"},
      {"enable.metrics.push", "false"},
      {"queued.max.messages.kbytes", fmt::to_string(queue_kilobytes)},
      // By default a full queue stops fetching for a second, long after it has been emptied.
      {"fetch.queue.backoff.ms", "10"},
      // Other requests wait behind a fetch.
      {"fetch.wait.max.ms", "100"},
      // With no group to join, this bounds only how long closing waits for an absent coordinator.
      {"session.timeout.ms", "4000"},
  });
  if (options.text("security_protocol").ends_with("ssl") && !properties.contains("ssl.ca.pem")) {
    if (const auto bundle = find_ca_bundle()) properties.emplace("ssl.ca.location", *bundle);
  }
  return properties;
}

bool has_cleartext_login(const Options& options) {
  return options.text("security_protocol") == "sasl_plaintext" &&
         !options.text("sasl_mechanism").starts_with("SCRAM");
}

/// `broker` may have a protocol in front, and no port.
bool is_loopback(const std::string& broker) {
  const std::string place = broker.substr(broker.rfind('/') + 1);
  const auto address =
      http::Address::parse(place).or_else([&] { return http::Address::parse(place + ":9092"); });
  return address && address->is_loopback();
}

}  // namespace

Settings::Settings(const Options& block, const ConnectorContext& context)
    : options(block),
      log(context.log),
      stop(context.stop),
      streams(read_streams(block)),
      properties(read_properties(block, context)),
      timeout(block.integer("idle_timeout_seconds")),
      starts_at_end(block.text("auto_offset_reset") == "latest"),
      skips_lost_messages(block.boolean("skip_lost_messages")),
      skips_unusable_messages(block.boolean("skip_unusable_messages")),
      needs_loopback(has_cleartext_login(block) && !block.boolean("allow_plaintext")),
      is_debezium(block.boolean("debezium_format")),
      allows_missing_schemas(block.boolean("allow_missing_schemas")),
      trusts_before(block.boolean("replica_identity_full")),
      includes_metadata(block.boolean("include_metadata")),
      publishes_offsets(block.has("group_id")) {
  if (needs_loopback && !std::ranges::all_of(block.list("brokers"), is_loopback)) {
    refuse_cleartext_login();
  }
  for (const char* key : {"allow_missing_schemas", "replica_identity_full"}) {
    if (is_debezium || !block.boolean(key)) continue;
    block.reject(key, "it concerns only Debezium's changes", "Set debezium_format, or remove it.");
  }
}

void Settings::refuse_cleartext_login() const {
  options.reject("security_protocol",
                 fmt::format("a {} login would reach a broker on another machine in clear text",
                             options.text("sasl_mechanism")),
                 "Use sasl_ssl. If the network is trusted, set `allow_plaintext: true`.");
}

std::string Settings::censor(std::string text) const {
  constexpr std::string_view kMask = "***";
  for (const auto& [name, value] : properties) {
    if (value.empty() || !is_secret(name)) continue;
    for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += kMask.size()) {
      text.replace(at, value.size(), kMask);
    }
  }
  return text;
}

std::vector<Option> declare_options() {
  using enum OptionType;
  return with_source_options({
      {.name = "brokers",
       .type = kList,
       .help = "One or more bootstrap brokers, as `host:port`.",
       .required = true},
      {.name = "topic", .type = kList, .help = "The topic or topics to read.", .required = true},
      {.name = "group_id",
       .help = "A consumer group to commit offsets to, so that monitoring tools can show the lag. "
               "Skippr keeps its own offsets, and never reads the group's."},
      {.name = "auto_offset_reset",
       .help = "Where to start in a topic that the pipeline has never read.",
       .default_value = "earliest",
       .choices = {"earliest", "latest"}},
      {.name = "skip_lost_messages",
       .type = kBoolean,
       .help = "If messages were deleted before they were read, or a topic was recreated, warn and "
               "continue instead of stopping.",
       .default_value = "false"},
      {.name = "skip_unusable_messages",
       .type = kBoolean,
       .help = "If a message is valid but cannot be loaded, such as one in an unsupported format, "
               "reject it as a deadletter instead of stopping.",
       .default_value = "false"},
      {.name = "security_protocol",
       .help = "Whether to use TLS, SASL or both.",
       .default_value = "plaintext",
       .choices = {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"}},
      {.name = "sasl_mechanism",
       .help = "The SASL mechanism to log in with.",
       .default_value = "PLAIN",
       .choices = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"}},
      {.name = "sasl_username", .help = "The user to log in as."},
      {.name = "sasl_password", .help = "The password for `sasl_username`.", .secret = true},
      {.name = "allow_plaintext",
       .type = kBoolean,
       .help = "Allow `sasl_plaintext` to send a password or a token unencrypted to a broker on "
               "another machine.",
       .default_value = "false"},
      {.name = "debezium_format",
       .type = kBoolean,
       .help = "Read the messages as Debezium change events in JSON.",
       .default_value = "false"},
      {.name = "allow_missing_schemas",
       .type = kBoolean,
       .help = "Accept Debezium events that have no schema. Their decimals, dates and times are "
               "then stored as Debezium encodes them, as base64 text or numbers.",
       .default_value = "false"},
      {.name = "replica_identity_full",
       .type = kBoolean,
       .help =
           "Set this if the Postgres tables have `REPLICA IDENTITY FULL`. Skippr then trusts the "
           "old values in delete events, which it needs when `primary_key` is not the message key.",
       .default_value = "false"},
      {.name = "include_metadata",
       .type = kBoolean,
       .help = "Add each message's topic, partition, offset, timestamp, key and headers.",
       .default_value = "false"},
      {.name = "idle_timeout_seconds",
       .type = kInteger,
       .help =
           "How long to wait for a broker to answer, or to send messages that it is known to have.",
       .default_value = "30",
       .min = 1,
       .max = 3600},
      {.name = "properties",
       .type = kTextMap,
       .help = "Extra librdkafka configuration properties."},
  });
}

}  // namespace skippr::kafka

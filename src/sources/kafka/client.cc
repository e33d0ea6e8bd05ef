#include "sources/kafka/client.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "sources/kafka/handles.h"

namespace skippr::kafka {
namespace {

Owned<rd_kafka_topic_partition_list_t> to_list(const Offsets& offsets) {
  Owned<rd_kafka_topic_partition_list_t> list(
      RDKAFKA(topic_partition_list_new)(static_cast<int>(offsets.size())),
      RDKAFKA(topic_partition_list_destroy));
  for (const auto& [id, offset] : offsets) {
    RDKAFKA(topic_partition_list_add)(list.get(), id.first.c_str(), id.second)->offset = offset;
  }
  return list;
}

std::optional<std::string_view> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

std::string id_of(const rd_kafka_TopicDescription_t* topic) {
  const rd_kafka_Uuid_t* id = RDKAFKA(TopicDescription_topic_id)(topic);
  const std::uint64_t high = RDKAFKA(Uuid_most_significant_bits)(id);
  const std::uint64_t low = RDKAFKA(Uuid_least_significant_bits)(id);
  return high == 0 && low == 0 ? "" : fmt::format("{:016x}{:016x}", high, low);
}

/// The settings of the one resource in an answer to DescribeConfigs. Empty if it was refused.
std::map<std::string, std::string> read_configs(const rd_kafka_event_t* answer) {
  std::size_t count = 0;
  const auto* const* resources = RDKAFKA(DescribeConfigs_result_resources)(answer, &count);
  if (count == 0) return {};
  const auto* const* entries = RDKAFKA(ConfigResource_configs)(*resources, &count);
  std::map<std::string, std::string> configs;
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    if (const char* value = RDKAFKA(ConfigEntry_value)(entry)) {
      configs[RDKAFKA(ConfigEntry_name)(entry)] = value;
    }
  }
  return configs;
}

}  // namespace

Client::Client(const Settings& settings)
    : settings_(settings), handles_(std::make_unique<Handles>(settings)) {}

Client::~Client() = default;

Topics Client::describe_topics(const std::vector<std::string>& names) {
  if (names.empty()) return {};
  std::vector<const char*> texts(names.size());
  std::ranges::transform(names, texts.begin(), &std::string::c_str);
  const Owned<rd_kafka_TopicCollection_t> collection(
      RDKAFKA(TopicCollection_of_topic_names)(texts.data(), texts.size()),
      RDKAFKA(TopicCollection_destroy));
  const auto options = handles_->request_options(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
  RDKAFKA(DescribeTopics)(handles_->consumer.get(), collection.get(), options.get(),
                          handles_->answers.get());
  const auto answer = handles_->await_answer();

  std::size_t count = 0;
  const auto* const* described = RDKAFKA(DescribeTopics_result_topics)(answer.get(), &count);
  Topics topics;
  for (const rd_kafka_TopicDescription_t* topic : std::span(described, count)) {
    const std::string name = RDKAFKA(TopicDescription_name)(topic);
    if (const rd_kafka_error_t* error = RDKAFKA(TopicDescription_error)(topic)) {
      handles_->check(RDKAFKA(error_code)(error), "cannot read the topic " + name);
    }
    std::size_t partitions = 0;
    RDKAFKA(TopicDescription_partitions)(topic, &partitions);
    topics[name] = {id_of(topic), static_cast<std::int32_t>(partitions)};
  }
  return topics;
}

std::optional<std::chrono::milliseconds> Client::tombstone_retention(const std::string& topic) {
  const auto known = tombstone_retentions_.find(topic);
  if (known != tombstone_retentions_.end()) return known->second;

  const Owned<rd_kafka_ConfigResource_t> owner(
      RDKAFKA(ConfigResource_new)(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()),
      RDKAFKA(ConfigResource_destroy));
  rd_kafka_ConfigResource_t* resource = owner.get();
  const auto options = handles_->request_options(RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS);
  RDKAFKA(DescribeConfigs)(handles_->consumer.get(), &resource, 1, options.get(),
                           handles_->answers.get());
  auto configs = read_configs(handles_->await_answer(/*may_be_unsupported=*/true).get());
  configs.insert({{"cleanup.policy", "compact"}, {"delete.retention.ms", "86400000"}});

  auto& retention = tombstone_retentions_[topic];
  if (configs["cleanup.policy"].contains("compact")) {
    retention.emplace(std::strtoll(configs["delete.retention.ms"].c_str(), nullptr, 10));
  }
  return retention;
}

Offsets Client::first_offsets(const Topics& topics) {
  return list_offsets(topics, RD_KAFKA_OFFSET_SPEC_EARLIEST);
}

Offsets Client::end_offsets(const Topics& topics) {
  return list_offsets(topics, RD_KAFKA_OFFSET_SPEC_LATEST);
}

Offsets Client::offsets_since(const Topics& topics, std::int64_t time_ms) {
  return list_offsets(topics, time_ms);
}

/// `which` is a time, or else negative and an rd_kafka_OffsetSpec_t.
Offsets Client::list_offsets(const Topics& topics, std::int64_t which) {
  Offsets offsets;
  for (const auto& [name, topic] : topics) {
    for (std::int32_t number = 0; number < topic.partitions; ++number) {
      offsets[{name, number}] = which;
    }
  }
  const auto options = handles_->request_options(RD_KAFKA_ADMIN_OP_LISTOFFSETS);
  handles_->check(RDKAFKA(AdminOptions_set_isolation_level)(
                      options.get(), RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED),
                  "cannot ask Kafka for committed offsets");
  RDKAFKA(ListOffsets)(handles_->consumer.get(), to_list(offsets).get(), options.get(),
                       handles_->answers.get());
  const auto answer = handles_->await_answer();

  const auto failure = [](const PartitionId& id) {
    return fmt::format("cannot learn the offsets of {}, partition {}", id.first, id.second);
  };
  std::size_t count = 0;
  const auto* const* results = RDKAFKA(ListOffsets_result_infos)(answer.get(), &count);
  for (const rd_kafka_ListOffsetsResultInfo_t* result : std::span(results, count)) {
    const auto* partition = RDKAFKA(ListOffsetsResultInfo_topic_partition)(result);
    const PartitionId id(partition->topic, partition->partition);
    handles_->check(partition->err, failure(id));
    offsets[id] = partition->offset;
  }
  for (const auto& [id, offset] : offsets) {
    if (offset < 0 && which < 0)
      handles_->check(RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE, failure(id));
  }
  return offsets;
}

void Client::assign(const Offsets& offsets) {
  handles_->check(RDKAFKA(assign)(handles_->consumer.get(), to_list(offsets).get()),
                  "cannot start to read from Kafka");
}

void Client::pause(const PartitionId& partition) {
  const auto list = to_list({{partition, RD_KAFKA_OFFSET_INVALID}});
  handles_->check(RDKAFKA(pause_partitions)(handles_->consumer.get(), list.get()),
                  "cannot stop reading " + partition.first);
}

void Client::resume(const PartitionId& partition) {
  const auto list = to_list({{partition, RD_KAFKA_OFFSET_INVALID}});
  handles_->check(RDKAFKA(resume_partitions)(handles_->consumer.get(), list.get()),
                  "cannot go on reading " + partition.first);
}

Client::Event Client::poll(std::chrono::milliseconds poll_timeout) {
  if (poll_timeout.count() > 0) handles_->poll();
  handles_->message.reset(
      RDKAFKA(consumer_poll)(handles_->consumer.get(), static_cast<int>(poll_timeout.count())));
  const rd_kafka_message_t* polled = handles_->message.get();
  if (polled == nullptr) return Event::kNothing;
  if (polled->rkt == nullptr) {  // It concerns the group, on which no message depends.
    handles_->note_trouble(polled->err, RDKAFKA(message_errstr)(polled));
    return Event::kNothing;
  }
  message_.topic = RDKAFKA(topic_name)(polled->rkt);
  message_.partition = polled->partition;
  message_.offset = polled->offset;
  if (polled->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return Event::kEndOfPartition;
  if (polled->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return Event::kOffsetLost;
  if (polled->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    // librdkafka would go on past a batch that it cannot decode.
    handles_->fail(polled->err,
                   fmt::format("cannot read {}, partition {}", message_.topic, message_.partition),
                   RDKAFKA(message_errstr)(polled));
  }
  message_.key = bytes_at(polled->key, polled->key_len);
  message_.value = bytes_at(polled->payload, polled->len);
  const std::int64_t timestamp = RDKAFKA(message_timestamp)(polled, nullptr);
  message_.timestamp_ms = timestamp >= 0 ? std::optional(timestamp) : std::nullopt;
  message_.leader_epoch = RDKAFKA(message_leader_epoch)(polled);
  if (settings_.includes_metadata || settings_.is_debezium) read_headers();
  return Event::kMessage;
}

Message Client::keep_message() {
  Message kept = message_;
  kept.storage = {handles_->message.release(), RDKAFKA(message_destroy)};
  return kept;
}

void Client::read_headers() {
  const rd_kafka_message_t* polled = handles_->message.get();
  message_.headers.clear();
  rd_kafka_headers_t* headers = nullptr;
  if (RDKAFKA(message_headers)(polled, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (RDKAFKA(header_get_all)(headers, message_.headers.size(), &name, &value, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    message_.headers.push_back({name, bytes_at(value, size)});
  }
}

std::int64_t Client::high_watermark(const PartitionId& partition) const {
  std::int64_t low = -1;
  std::int64_t high = -1;
  RDKAFKA(get_watermark_offsets)(handles_->consumer.get(), partition.first.c_str(),
                                 partition.second, &low, &high);
  return high;
}

void Client::publish(const Offsets& offsets) {
  const rd_kafka_resp_err_t code = RDKAFKA(commit_queue)(
      handles_->consumer.get(), to_list(offsets).get(), handles_->receipts.get(), nullptr, nullptr);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) ++handles_->awaited_receipts;
}

void Client::give_up(std::string_view awaited) const { handles_->give_up(awaited); }

}  // namespace skippr::kafka

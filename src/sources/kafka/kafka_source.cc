#include "sources/kafka/kafka_source.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "sources/kafka/reader.h"

namespace skippr {
namespace {

using Extent = kafka::Reader::Extent;

class KafkaSource final : public StreamSource {
 public:
  KafkaSource(const Options& options, const ConnectorContext& context)
      : settings_(options, context) {}

  StreamTraits traits() const override { return {.can_start_over = !settings_.starts_at_end}; }

  std::unique_ptr<Subscription> subscribe(Intake& intake, bool once) override {
    return std::make_unique<kafka::Reader>(settings_, intake,
                                           once ? Extent::kBacklog : Extent::kEndless);
  }

  void rewind(const std::string& stream, Positions& positions) const override {
    positions.erase("key/" + stream);
    for (const auto& [topic, fed] : settings_.streams) {
      if (fed != stream) continue;
      const std::string prefix = fmt::format("offset/{}/", topic);
      std::erase_if(positions, [&](const auto& entry) { return entry.first.starts_with(prefix); });
    }
  }

  void preview(Intake& intake) override {
    constexpr std::chrono::milliseconds kPatience{100};
    kafka::Reader reader(settings_, intake, Extent::kSample);
    while (reader.pump(kPatience) != Flow::kEnded) {
    }
  }

  std::string probe(Intake& intake) override {
    kafka::Client client(settings_);
    const kafka::Backlog backlog = find_backlog(client, settings_, intake, settings_.starts_at_end);
    std::int64_t unread = 0;
    for (const auto& [id, span] : backlog.partitions) {
      unread += std::max<std::int64_t>(0, span.end - span.next);
    }
    return fmt::format("found {} with {} and up to {} to read",
                       counted(backlog.topics.size(), "topic"),
                       counted(backlog.partitions.size(), "partition"), counted(unread, "message"));
  }

 private:
  kafka::Settings settings_;
};

std::unique_ptr<StreamSource> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<KafkaSource>(options, context);
}

}  // namespace

Connector kafka_source() {
  return {.spec = ConnectorSpec{.plugin = "Kafka",
                                .role = ConnectorRole::kDataSource,
                                .help = "JSON messages or Debezium's changes in Kafka topics.",
                                .options = kafka::declare_options()},
          .make_stream_source = make};
}

}  // namespace skippr

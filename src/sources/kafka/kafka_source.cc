#include "sources/kafka/kafka_source.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/text.h"
#include "sources/kafka/reader.h"

namespace skippr {
namespace {

using kafka::Extent;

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
    // A key has a kind, then a topic for the kind "offset" or else a stream, and perhaps more.
    std::erase_if(positions, [&](const auto& entry) {
      const std::vector<std::string> parts = split(entry.first, '/');
      if (parts.size() < 2) return false;
      if (parts[0] != "offset") return parts[1] == stream;
      const auto fed = settings_.streams.find(parts[1]);
      return fed != settings_.streams.end() && fed->second == stream;
    });
  }

  void preview(Intake& intake) override {
    constexpr std::chrono::milliseconds kTimeout{100};
    kafka::Reader reader(settings_, intake, Extent::kSample);
    while (reader.pump(kTimeout) != Flow::kEnded) {
    }
  }

  std::string probe(Intake& intake) override {
    kafka::Client client(settings_);
    const kafka::Topics topics = client.describe_topics(settings_.streams | std::views::keys |
                                                        std::ranges::to<std::vector>());
    const kafka::Spans spans =
        find_backlog(client, topics, settings_, intake, settings_.starts_at_end);
    std::int64_t unread = 0;
    for (const auto& [id, span] : spans) {
      unread += std::max<std::int64_t>(0, span.end - span.bookmark.next);
    }
    return fmt::format("found {} with {} and up to {} to read", counted(topics.size(), "topic"),
                       counted(spans.size(), "partition"), counted(unread, "message"));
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
                                .help = "Read JSON messages or Debezium change events from Kafka.",
                                .options = kafka::declare_options()},
          .make_stream_source = make,
          .source_traits = [](const Options& options) {
            return SourceTraits{.copies_tables = options.boolean("debezium_format"),
                                .has_remote_senders = true};
          }};
}

}  // namespace skippr

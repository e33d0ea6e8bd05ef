#include "sources/kafka/backlog.h"

#include <optional>
#include <sstream>

#include <fmt/format.h>

#include "base/error.h"
#include "base/time.h"

namespace skippr::kafka {
namespace {

constexpr std::string_view kNoTopicId = "-";

std::string position_key(const PartitionId& id) {
  return fmt::format("offset/{}/{}", id.first, id.second);
}

std::optional<Bookmark> read_bookmark(const Intake& intake, const PartitionId& id) {
  const std::string text = intake.position(position_key(id)).value_or("");
  if (text.empty()) return std::nullopt;
  Bookmark bookmark{.read_at_ms = now_millis()};
  std::istringstream words(text);
  if (!(words >> bookmark.next)) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("the journal's position {} is not an offset", position_key(id)),
                "Restore the pipeline's data_dir, or start again with RESET PIPELINE.");
  }
  // Earlier releases stored nothing after the id.
  words >> bookmark.topic_id >> bookmark.last >> bookmark.epoch >> bookmark.read_at_ms >>
      bookmark.compacted_until;
  if (bookmark.topic_id == kNoTopicId) bookmark.topic_id.clear();
  return bookmark;
}

std::string expiry(const PartitionId& id, std::int64_t next, std::int64_t first) {
  return fmt::format(
      "retention has removed offsets {} to {} of {}, partition {}, before they were read", next,
      first - 1, id.first, id.second);
}

/// Moves `span` from the partition's start to `stored`, as far as the partition still has it.
void resume(const PartitionId& id, const Bookmark& stored, Span& span, const Settings& settings) {
  const std::string topic_id = span.bookmark.topic_id;
  const bool have_ids = !stored.topic_id.empty() && !topic_id.empty();
  if (have_ids && stored.topic_id != topic_id) {
    report_loss(settings, id.first,
                fmt::format("the topic {} has been recreated, or is on another cluster, since its "
                            "partition {} was last read",
                            id.first, id.second));
  } else if (stored.next < span.first) {
    report_loss(settings, id.first, expiry(id, stored.next, span.first));
  } else if (stored.next > span.end) {
    report_loss(settings, id.first,
                fmt::format("{}, partition {}, ends at offset {} but has been read up to {}, so it "
                            "was recreated or cut short",
                            id.first, id.second, span.end, stored.next));
    if (!have_ids || stored.epoch < 0) return;
    span.is_cut_short = true;
    span.bookmark.next = span.end;
    span.bookmark.epoch = stored.epoch;
  } else {
    span.bookmark = stored;
    span.bookmark.topic_id = topic_id;
  }
}

}  // namespace

Spans find_backlog(Client& client, const Topics& topics, const Settings& settings,
                   const Intake& intake, bool from_end) {
  Spans spans;
  const Offsets firsts = client.first_offsets(topics);
  for (const auto& [id, end] : client.end_offsets(topics)) {
    Span& span = spans[id] = {.first = firsts.at(id), .end = end};
    span.bookmark = {
        .next = span.first, .topic_id = topics.at(id.first).id, .read_at_ms = now_millis()};
    if (const auto stored = read_bookmark(intake, id)) {
      resume(id, *stored, span, settings);
    } else if (!read_bookmark(intake, {id.first, 0})) {
      span.is_new = true;
      if (from_end) span.bookmark.next = end;
    } else if (span.first > 0) {  // It was added to a topic that we follow.
      report_loss(settings, id.first, expiry(id, 0, span.first));
    }
  }
  return spans;
}

void report_loss(const Settings& settings, const std::string& topic, const std::string& loss) {
  if (settings.skips_lost_messages) {
    settings.log.warn("{}; reading on from what is left", loss);
    return;
  }
  constexpr std::string_view kCure =
      "To read on from the messages that are left, set skip_lost_messages for one run.";
  constexpr std::string_view kSnapshot =
      " A new snapshot by Debezium then mends the rows, and `sync --full-refresh --force` after it "
      "drops those that were deleted.";
  throw StreamError(settings.streams.at(topic),
                    Error(ErrorKind::kSource, loss,
                          fmt::format("{}{}", kCure, settings.is_debezium ? kSnapshot : "")));
}

void set_position(Positions& positions, const PartitionId& id, const Bookmark& bookmark) {
  positions[position_key(id)] =
      fmt::format("{} {} {} {} {} {}", bookmark.next,
                  bookmark.topic_id.empty() ? kNoTopicId : std::string_view(bookmark.topic_id),
                  bookmark.last, bookmark.epoch, bookmark.read_at_ms, bookmark.compacted_until);
}

}  // namespace skippr::kafka

#include "sources/kafka/sequencer.h"

#include <algorithm>
#include <ranges>
#include <sstream>
#include <utility>

#include <fmt/format.h>

namespace skippr::kafka {
namespace {

/// How long a producer may take to write to one partition, after it has written to another.
constexpr std::chrono::milliseconds kGrace{250};

/// Past the first, a partition that has more than the second waits until a quarter of that is left.
constexpr std::size_t kMostBytes = 32 << 20;
constexpr std::size_t kLaneBytes = 2 << 20;

std::size_t size_of(const Sequencer::Entry& entry) {
  constexpr std::size_t kOverhead = 512;
  return kOverhead + entry.message.value.value_or("").size();
}

}  // namespace

Sequencer::Sequencer(Client& client, const Intake& intake, std::string stream, Topics topics,
                     const Offsets& ends)
    : client_(client), intake_(intake), stream_(std::move(stream)), topics_(std::move(topics)) {
  for (const auto& [id, end] : ends) lanes_[id].end = end;
}

SourcePosition Sequencer::locate(const Message& message, Lane& lane) {
  if (!message.value && message.key == std::exchange(lane.deleted_key, {})) return lane.deleted_at;
  const Node* envelope =
      message.value && !value_.parse(*message.value) ? value_.payload() : nullptr;
  SourcePosition position = read_source_position(envelope, message.timestamp_ms.value_or(0));
  lane.deleted_key.clear();
  if (member_text(envelope, "op") == "d") {
    lane.deleted_key = message.key.value_or("");
    lane.deleted_at = position;
  }
  return position;
}

void Sequencer::add(const PartitionId& id) {
  Lane& lane = lanes_.at(id);
  SourcePosition position = locate(client_.message(), lane);
  const std::size_t bytes =
      size_of(lane.entries.emplace_back(client_.keep_message(), std::move(position)));
  lane.bytes += bytes;
  bytes_ += bytes;
  if (bytes_ > kMostBytes && lane.bytes > kLaneBytes && !std::exchange(lane.is_paused, true)) {
    client_.pause(id);
  }
}

void Sequencer::set_fetched(const PartitionId& id, std::int64_t offset) {
  lanes_.at(id).fetched = offset;
}

bool Sequencer::is_due() {
  bool has_idle_lane = false;
  bool has_old_change = false;
  for (const Lane& lane : lanes_ | std::views::values) {
    if (!lane.entries.empty()) {
      has_old_change |= lane.entries.front().message.offset < lane.earlier_end;
    } else if (lane.fetched < lane.end) {
      return false;
    } else {
      has_idle_lane = true;
    }
  }
  if (!has_idle_lane || has_old_change) return true;
  if (Clock::now() - looked_at_ < kGrace) return false;
  for (const auto& [id, end] : client_.end_offsets(topics_)) {
    Lane& lane = lanes_.at(id);
    lane.earlier_end = std::exchange(lane.end, end);
  }
  looked_at_ = Clock::now();
  return is_due();
}

std::optional<Sequencer::Entry> Sequencer::pop() {
  if (is_empty() || !is_due()) return std::nullopt;
  auto filled = lanes_ | std::views::filter([](auto& one) { return !one.second.entries.empty(); });
  auto& [id, lane] = *std::ranges::min_element(filled, [](const auto& a, const auto& b) {
    return compare(a.second.entries.front().position, b.second.entries.front().position) < 0;
  });
  Entry entry = std::move(lane.entries.front());
  lane.entries.pop_front();
  lane.bytes -= size_of(entry);
  bytes_ -= size_of(entry);
  if (lane.bytes < kLaneBytes / 4 && std::exchange(lane.is_paused, false)) client_.resume(id);
  return entry;
}

std::optional<std::int64_t> Sequencer::head(const PartitionId& id) const {
  const std::deque<Entry>& entries = lanes_.at(id).entries;
  return entries.empty() ? std::nullopt : std::optional(entries.front().message.offset);
}

std::string Sequencer::position_key(const std::string& server) const {
  return fmt::format("latest/{}/{}", stream_, server);
}

SourcePosition& Sequencer::latest(const std::string& server) {
  const auto [found, is_new] = latest_.try_emplace(server, server);
  if (is_new) {
    std::istringstream words(intake_.position(position_key(server)).value_or(""));
    words >> found->second.emitted_us >> found->second.log;
  }
  return found->second;
}

bool Sequencer::is_late(const SourcePosition& position) {
  if (position.log.empty()) return false;
  const SourcePosition& loaded = latest(position.server);
  return position.log < loaded.log && compare(position, loaded) < 0;
}

void Sequencer::note_loaded(const SourcePosition& position) {
  if (position.log.empty() || position.is_snapshot) return;
  latest(position.server) = position;
  has_advanced_ = true;
}

void Sequencer::rewind(const std::optional<SourcePosition>& floor) {
  for (auto& [id, lane] : lanes_) {
    if (lane.is_paused) client_.resume(id);
    lane = {.earlier_end = lane.earlier_end, .end = lane.end};
  }
  bytes_ = 0;
  if (floor) latest(floor->server) = *floor;
}

void Sequencer::add_positions(Positions& positions) {
  if (!std::exchange(has_advanced_, false)) return;
  for (const auto& [server, position] : latest_) {
    positions[position_key(server)] = fmt::format("{} {}", position.emitted_us, position.log);
  }
}

}  // namespace skippr::kafka

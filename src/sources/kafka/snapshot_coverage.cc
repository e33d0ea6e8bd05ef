#include "sources/kafka/snapshot_coverage.h"

#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "base/checksum.h"
#include "decode/values/render.h"
#include "sources/kafka/json_object.h"

namespace skippr::kafka {
namespace {

/// The rows that one source table has in a merged one, as its topic tells.
class OldRows {
 public:
  OldRows(const TableKey& table_key, const Message& message, const ChangeEvent& event,
          const std::vector<std::string>& fields)
      : table_key_(table_key),
        topic_(message.topic),
        source_(source_of(message, event)),
        start_(position_of(message, event)),
        fields_(fields) {}

  bool is_snapshot(const Message& message) {
    const auto event = find_own_change(message);
    return event && event->operation == Operation::kSnapshot && has_fields(*event) &&
           !is_earlier(message, *event);
  }

  /// Takes the messages that have been loaded, those of each partition in order.
  void add(const Message& message) {
    const auto event = find_own_change(message);
    if (!event && !is_tombstone(message)) return;
    const std::int64_t emitted_us = event ? position_of(message, *event).emitted_us : 0;
    const std::int64_t time_ms =
        emitted_us > 0 ? emitted_us / 1000 : message.timestamp_ms.value_or(0);
    if (event && event->operation == Operation::kTruncate) {
      truncated_ms_ = std::max(truncated_ms_, time_ms);
      std::erase_if(rows_,
                    [&](const auto& row) { return row.second.partition == message.partition; });
      return;
    }
    const auto note = [&](const Node* values, bool exists) {
      const auto id = identify(message, values);
      if (!id) return;
      const Row now{time_ms, message.partition, exists};
      Row& row = rows_.try_emplace(*id, now).first->second;
      // Where the order is in doubt, the row is taken to exist.
      const bool is_later = exists ? time_ms >= row.time_ms : time_ms > row.time_ms;
      if (row.partition == now.partition || is_later) row = now;
    };
    note(event ? event->before : nullptr, /*exists=*/false);
    if (event && event->operation != Operation::kDelete) note(event->after, /*exists=*/true);
  }

  /// Comes once after the last add().
  void forget_deleted() {
    std::erase_if(rows_, [&](const auto& row) {
      return !row.second.exists || row.second.time_ms < truncated_ms_;
    });
  }

  /// Takes the messages that are yet to be loaded.
  void strike_off(const Message& message) {
    const auto event = find_own_change(message);
    if (event ? is_earlier(message, *event) : !is_tombstone(message)) return;
    if (event && event->operation == Operation::kTruncate) return rows_.clear();
    const bool is_write = event && event->operation != Operation::kDelete;
    if (is_write && !(has_fields(*event) && has_all_values(*event))) return;
    for (const Node* values : {event ? event->before : nullptr, event ? event->after : nullptr}) {
      if (const auto id = identify(message, values)) rows_.erase(*id);
    }
  }

  std::size_t size() const { return rows_.size(); }

 private:
  struct Row {
    std::int64_t time_ms = 0;
    std::int32_t partition = 0;
    bool exists = false;
  };

  bool is_tombstone(const Message& message) const {
    return message.topic == topic_ && !message.value;
  }

  std::optional<ChangeEvent> find_own_change(const Message& message) {
    const auto event = find_change(message, value_);
    const bool is_own =
        event && event->operation != Operation::kNote && source_of(message, *event) == source_;
    return is_own ? event : std::nullopt;
  }

  bool is_earlier(const Message& message, const ChangeEvent& event) const {
    return compare(position_of(message, event), start_) < 0;
  }

  bool has_fields(const ChangeEvent& event) const {
    return std::ranges::all_of(fields_, [&](const std::string& field) {
      return find_member(event.after, field) != nullptr;
    });
  }

  static bool has_all_values(const ChangeEvent& event) {
    for (const Node& field : Children(*event.after)) {
      if (is_unavailable(field) && event.unchanged_value(field.key) == nullptr) return false;
    }
    return true;
  }

  /// By the message key, or if it has none by those of `values` that the table merges by.
  std::optional<std::uint64_t> identify(const Message& message, const Node* values) {
    const Node* key =
        message.key && !key_.parse(*message.key) ? if_object(key_.payload()) : nullptr;
    if (key == nullptr && values == nullptr) return std::nullopt;
    std::string text;
    for (const Node& field : Children(key != nullptr ? *key : *values)) {
      if (key == nullptr && !table_key_.is_merged_by(field.key)) continue;
      append_json(text, field);
      text += ',';
    }
    return Checksum::of(text);
  }

  const TableKey& table_key_;
  std::string topic_;
  std::string source_;
  SourcePosition start_;
  const std::vector<std::string>& fields_;
  std::unordered_map<std::uint64_t, Row> rows_;
  std::int64_t truncated_ms_ = 0;
  ConnectJson key_;
  ConnectJson value_;
};

}  // namespace

SnapshotCoverage measure_coverage(const Feeders& feeders, const TableKey& table_key,
                                  const Message& message, const ChangeEvent& event,
                                  const std::vector<std::string>& fields) {
  OldRows rows(table_key, message, event, fields);
  const auto is_snapshot = [&](const Message& later) { return rows.is_snapshot(later); };
  if (!is_snapshot(message) && !feeders.search(Among::kLater, is_snapshot)) return {};
  if (!feeders.can_start_over) return {.has_snapshot = true};

  feeders.search(Among::kLoaded, [&](const Message& earlier) {
    rows.add(earlier);
    return false;
  });
  rows.forget_deleted();
  const auto is_last_needed = [&](const Message& later) {
    rows.strike_off(later);
    return rows.size() == 0;
  };
  if (!is_last_needed(message)) feeders.search(Among::kLater, is_last_needed);
  return {.has_snapshot = true, .rows_left = rows.size()};
}

}  // namespace skippr::kafka

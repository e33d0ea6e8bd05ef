#include "engine/deliver/delivery_cursors.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include <fmt/format.h>

#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// The last commit before the present series of runs that print.
constexpr const char* kPrintingSince = "printing_since";

std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

}  // namespace

DeliveryCursors::DeliveryCursors(Wal& wal, bool printing) : wal_(wal) {
  if (printing == note(kPrintingSince).empty()) {
    wal.note(kPrintingSince, printing ? fmt::to_string(wal.state().last_commit) : "");
  }
  if (!printing) return;
  const std::int64_t since = leading_number(note(kPrintingSince));
  for (const auto& [name, table] : wal.state().tables) {
    if (is_deadletter_table(name) || !table.schema.root.is_stored()) continue;
    const auto backlog = table.segments_after(table.delivered_through);
    keeps_printed_rows_ |= !backlog.empty() && backlog.front().commit <= since;
  }
}

std::int64_t DeliveryCursors::cursor(const std::string& table) const {
  const std::int64_t delivered = wal_.state().tables.at(table).delivered_through;
  return only_prints(table) ? std::max(delivered, leading_number(note("printed/" + table)))
                            : delivered;
}

void DeliveryCursors::record_printed(const std::string& table, std::int64_t commit) {
  wal_.note("printed/" + table, fmt::to_string(commit));
}

std::optional<DeliveryPlan> DeliveryCursors::plan(const std::string& table,
                                                  std::int64_t first_owed) const {
  const std::string text = note("plan/" + table);
  const std::int64_t through = leading_number(text);
  if (through < first_owed) return std::nullopt;
  return DeliveryPlan{through, text.substr(text.find(' ') + 1)};
}

void DeliveryCursors::record(const std::string& table, const DeliveryPlan& plan) {
  wal_.note("plan/" + table, fmt::format("{} {}", plan.through, plan.text));
}

std::string DeliveryCursors::note(const std::string& topic) const {
  const auto found = wal_.state().notes.find(topic);
  return found == wal_.state().notes.end() ? "" : found->second;
}

bool DeliveryCursors::only_prints(const std::string& table) const {
  return keeps_printed_rows_ && !is_deadletter_table(table);
}

}  // namespace skippr

#include "wal/deadletter_table.h"

#include <algorithm>
#include <ranges>

#include "wal/journal.h"

namespace skippr {
namespace {

constexpr std::string_view kPrefix = "_dl_";
constexpr const char* kReplayContext = "replay_context";

}  // namespace

std::string deadletter_table(std::string_view pipeline) {
  return std::string(kPrefix).append(pipeline);
}

bool is_deadletter_table(std::string_view table) { return table.starts_with(kPrefix); }

std::vector<std::string> data_tables(const WalState& wal) {
  std::vector<std::string> names;
  std::ranges::remove_copy_if(wal.tables | std::views::keys, std::back_inserter(names),
                              is_deadletter_table);
  return names;
}

Schema deadletter_schema() {
  Schema schema;
  const auto add = [&](Kind kind, std::initializer_list<const char*> names) {
    for (const char* name : names) schema.root.children.push_back({.name = name, .type = {kind}});
  };
  add(Kind::kString,
      {"id", "namespace", "record", "error", "failure_code", "source_uri", "offset_key"});
  add(Kind::kLong, {"offset_pos", "event_time", "processed_time"});
  add(Kind::kString, {kReplayContext});
  return schema;
}

Schema visible_schema(std::string_view table, Schema schema) {
  std::erase_if(schema.root.children, [&](const Field& field) {
    return is_deadletter_table(table) ? field.name == kReplayContext
                                      : field.merge_part == MergePart::kMutation;
  });
  return schema;
}

}  // namespace skippr

#include "sources/http_client/memory.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::http_client {
namespace {

/// Has the source's URI once its pages have been arrays. That says nothing of another URI.
constexpr const char* kArraysKey = "arrays";
/// These four have the request's digest and then the names, a line each.
constexpr const char* kListsKey = "lists";
constexpr const char* kLineKeysKey = "line_keys";
constexpr const char* kRowValuesKey = "row_values";
constexpr const char* kStatusesKey = "statuses";
constexpr const char* kNextPathKey = "next_path";

/// A bookmark means nothing for another field.
std::string cursor_key(const Incremental& incremental) {
  return "cursor:" + incremental.cursor_field;
}
std::string loaded_key(const Incremental& incremental) {
  return "loaded:" + incremental.cursor_field;
}

std::string spell_names(const std::set<std::string>& names, const Settings& settings) {
  return names.empty() ? ""
                       : fmt::format("{}\n{}", settings.request_digest, fmt::join(names, "\n"));
}

std::set<std::string> recall_names(const Intake& intake, const char* key,
                                   const Settings& settings) {
  const std::vector<std::string> lines = split(intake.position(key).value_or(""), '\n');
  if (lines.empty() || lines.front() != settings.request_digest) return {};
  return {lines.begin() + 1, lines.end()};
}

}  // namespace

Memory recall(const Intake& intake, const Settings& settings) {
  Memory memory;
  if (const auto& incremental = settings.incremental) {
    memory.bookmark = {intake.position(cursor_key(*incremental)),
                       parse_loaded(intake.position(loaded_key(*incremental)).value_or(""))};
  }
  memory.habit.has_arrays = intake.position(kArraysKey) == settings.origin.uri;
  memory.habit.lists = recall_names(intake, kListsKey, settings);
  memory.habit.line_keys = recall_names(intake, kLineKeysKey, settings);
  memory.habit.row_values = recall_names(intake, kRowValuesKey, settings);
  memory.habit.statuses = recall_names(intake, kStatusesKey, settings);
  memory.knows_next_path = intake.position(kNextPathKey) == settings.pagination.next_path;
  return memory;
}

Positions to_positions(const Memory& memory, const Settings& settings) {
  const Habit& habit = memory.habit;
  Positions positions{{kArraysKey, habit.has_arrays ? settings.origin.uri : ""},
                      {kListsKey, spell_names(habit.lists, settings)},
                      {kLineKeysKey, spell_names(habit.line_keys, settings)},
                      {kRowValuesKey, spell_names(habit.row_values, settings)},
                      {kStatusesKey, spell_names(habit.statuses, settings)},
                      {kNextPathKey, memory.knows_next_path ? settings.pagination.next_path : ""}};
  if (const auto& incremental = settings.incremental) {
    positions[cursor_key(*incremental)] = memory.bookmark.value.value_or("");
    positions[loaded_key(*incremental)] = to_text(memory.bookmark.loaded);
  }
  return positions;
}

}  // namespace skippr::http_client

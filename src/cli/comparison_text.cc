#include "cli/comparison_text.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::cli {
namespace {

constexpr std::size_t kShownNames = 20;
constexpr std::size_t kKeyCells = 120;

std::string describe(const NamedRow& row) {
  std::vector<std::string> parts;
  parts.reserve(row.key.size());
  for (const auto& [column, value] : row.key)
    parts.push_back(column + " = " + value.value_or("null"));
  const std::string key = abbreviate(printable(fmt::to_string(fmt::join(parts, ", "))), kKeyCells);
  if (row.columns.empty()) return fmt::format("{}: {}", name_of(row.finding), key);
  return fmt::format("changed: {}, in {}", key, fmt::join(row.columns, ", "));
}

std::string describe(const NamedFile& file) {
  constexpr std::array kWords = {"differs", "not loaded", "modified since it was loaded",
                                 "cannot be read", "gone"};
  return fmt::format("{}: {}", kWords[std::to_underlying(file.finding)], file.path);
}

std::string list_names(const ComparedTable& table) {
  std::vector<std::string> names;
  names.reserve(table.rows.size() + table.files.size());
  for (const NamedRow& row : table.rows) names.push_back(describe(row));
  for (const NamedFile& file : table.files) names.push_back(describe(file));
  std::string text;
  for (const std::string& name : names | std::views::take(kShownNames)) {
    text += fmt::format("    {}\n", printable(name));
  }
  if (names.size() <= kShownNames) return text;
  return fmt::format("{}    and more, of which `--output json` names up to {}\n", text, kMostNamed);
}

std::string summarize(const ComparedTable& table) {
  const ComparedRows& counts = table.counts;
  if (table.verdict == TableVerdict::kLeftOver)
    return "left over, since the config no longer loads it";
  if (table.verdict == TableVerdict::kUnchecked && counts.equal == 0) return "not compared";
  std::vector<std::string> facts = {counted(counts.equal, "row") + " equal to the source"};
  for (const auto& [count, word] :
       {std::pair{counts.changed, "changed"}, std::pair{counts.missing, "missing"},
        std::pair{counts.extra, "extra"}, std::pair{counts.behind, "waiting for a sync"},
        std::pair{counts.deadlettered, "deadlettered"},
        std::pair{counts.unchecked, "not checked"}}) {
    if (count > 0) facts.push_back(fmt::format("{} {}", with_commas(count), word));
  }
  return fmt::to_string(fmt::join(facts, ", "));
}

}  // namespace

std::string describe_comparison(const ComparedTable& table) {
  std::string text =
      fmt::format("  {}: {}\n{}", printable(table.name), summarize(table), list_names(table));
  for (const std::string& note : table.notes)
    text += fmt::format("    note: {}\n", printable(note));
  return text;
}

std::string describe_repair(const ComparedTable& table) {
  std::string text;
  for (const Error& fault : table.faults) {
    text += fmt::format("  repaired: {}\n", printable(fault.message()));
  }
  return text + list_names(table);
}

}  // namespace skippr::cli

#include "wal/replacement_text.h"

#include <charconv>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr {

std::string format_replacement(const std::optional<Replacement>& replacement) {
  if (!replacement) return "";
  if (replacement->is_whole_table()) return "table";
  std::vector<std::string> keys;
  for (const auto& [id, unit] : replacement->partition) {
    keys.push_back(unit ? fmt::format("{}:{}", id, name_of(*unit)) : fmt::to_string(id));
  }
  return fmt::to_string(fmt::join(keys, ","));
}

std::optional<Replacement> parse_replacement(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Replacement replacement;
  if (text == "table") return replacement;
  for (const std::string_view spelt : split(text, ',')) {
    PartitionKey& key = replacement.partition.emplace_back();
    const char* colon = std::from_chars(spelt.begin(), spelt.end(), key.field_id).ptr;
    if (colon != spelt.end()) key.unit = parse_time_unit({colon + 1, spelt.end()});
  }
  return replacement;
}

}  // namespace skippr

#include "sinks/file/hive_folders.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <arrow/array/array_base.h>

#include "base/text.h"
#include "base/time.h"
#include "io/arrow_text.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// In the order of TimeUnit.
constexpr std::array kTimeNames = {"p_year", "p_month", "p_day", "p_hour"};

fs::path time_folders(std::optional<std::int32_t> ordinal, TimeUnit unit) {
  std::vector<std::string> parts;
  if (ordinal) {
    parts = split(format_ordinal(*ordinal, unit), '-');
    if (parts.front().empty()) parts.erase(parts.begin())->insert(0, "-");
  }
  fs::path folders;
  for (std::size_t level = 0; level <= std::to_underlying(unit); ++level) {
    folders /= partition_folder(kTimeNames.at(level),
                                ordinal ? std::optional(parts[level]) : std::nullopt);
  }
  return folders;
}

}  // namespace

fs::path commit_folders(std::int64_t committed_at_ms) {
  return time_folders(
      static_cast<std::int32_t>(floor_divide(committed_at_ms * 1000, kMicrosPerDay)),
      TimeUnit::kDay);
}

fs::path hive_folders(const arrow::RecordBatch& rows, const RowLayout& layout,
                      std::int64_t committed_at_ms) {
  fs::path folders;
  std::set<std::string> names(kTimeNames.begin(), kTimeNames.end());
  for (const LayoutKey& key : layout.partition) {
    const auto column = column_by_id(rows, key.field_id);
    const bool has_value = column && column->IsValid(0);
    if (key.unit) {
      return folders / time_folders(has_value ? std::optional(time_ordinal(*column, 0, *key.unit))
                                              : std::nullopt,
                                    *key.unit);
    }
    std::string name = "p_" + key.name;
    std::ranges::replace(name, '.', '_');
    while (!names.insert(name).second) name += "_field";
    folders /=
        partition_folder(name, has_value ? std::optional(value_text(*column, 0)) : std::nullopt);
  }
  return folders / commit_folders(committed_at_ms);
}

}  // namespace skippr

// What the tables should hold, worked out with none of the engine's code.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace skippr::simulation {

/// The JSON text of each value that is not null, by column.
using Row = std::map<std::string, std::string>;
using RowBag = std::multiset<Row>;

/// What the pipeline holds at one moment.
struct Contents {
  RowBag rows;
  /// Each has one column, `record`.
  RowBag deadletters;

  bool operator==(const Contents&) const = default;
};

std::string describe(const Contents& contents);

/// One line of a source.
struct Record {
  /// From text such as "id=1 name=ann". With "!" in front, the engine should set it aside, and a
  /// word with no "=" breaks its JSON.
  Record(const char* text);  // NOLINT(*-explicit-*): scenarios are lists of these

  Row row;
  std::string json;
  bool is_bad = false;
  bool is_broken = false;
};

using Records = std::vector<Record>;

std::string to_json_lines(const Records& records);

/// Rows merge by the column `id`, and are partitioned by `part`.
enum class Policy : std::uint8_t { kAppend, kMergeByKey, kReplacePartition, kReplaceTable };

/// Applies one commit.
void apply_commit(Contents& contents, const Records& records, Policy policy);

}  // namespace skippr::simulation

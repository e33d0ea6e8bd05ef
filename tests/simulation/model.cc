#include "simulation/model.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::simulation {
namespace {

std::string list_of(const RowBag& rows) {
  std::string text;
  for (const Row& row : rows) {
    text += " (";
    for (const auto& [column, value] : row) text += fmt::format("{}={} ", column, value);
    text.back() = ')';
  }
  return text;
}

void remove_matches(RowBag& rows, const Row& row, const std::string& column) {
  std::erase_if(rows, [&](const Row& old) { return old.at(column) == row.at(column); });
}

}  // namespace

std::string describe(const Contents& contents) {
  return fmt::format("rows{}, deadletters{}", list_of(contents.rows),
                     list_of(contents.deadletters));
}

Record::Record(const char* text) : is_bad(text[0] == '!') {
  std::vector<std::string> members;
  for (const std::string& word : split(is_bad ? text + 1 : text, ' ')) {
    const std::vector<std::string> sides = split(word, '=');
    members.push_back('"' + sides[0] + '"');
    if (sides.size() == 1) {
      is_broken = true;
      continue;
    }
    row[sides[0]] = std::isdigit(sides[1][0]) != 0 ? sides[1] : '"' + sides[1] + '"';
    members.back() += ':' + row[sides[0]];
  }
  json = fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string to_json_lines(const Records& records) {
  std::string lines;
  for (const Record& record : records) lines += record.json + '\n';
  return lines;
}

void apply_commit(Contents& contents, const Records& records, Policy policy) {
  if (policy == Policy::kReplaceTable) contents.rows.clear();
  for (const Record& record : records) {
    if (policy != Policy::kReplacePartition || record.is_bad) continue;
    remove_matches(contents.rows, record.row, "part");
  }
  for (const Record& record : records) {
    if (record.is_bad) {
      contents.deadletters.insert(Row{{"record", '"' + record.json + '"'}});
      continue;
    }
    if (policy == Policy::kMergeByKey) remove_matches(contents.rows, record.row, "id");
    contents.rows.insert(record.row);
  }
}

}  // namespace skippr::simulation

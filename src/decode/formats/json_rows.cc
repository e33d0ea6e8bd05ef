#include "decode/formats/json_rows.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/json_framer.h"
#include "decode/json_text.h"
#include "decode/values/convert.h"
#include "decode/values/dates.h"
#include "decode/values/numbers.h"
#include "schema/names.h"

namespace skippr {
namespace {

constexpr std::size_t kSniffedRecords = 100;

struct RowValue {
  enum class Look : std::uint8_t { kNull, kWords, kTypedString, kTyped };

  Look look = Look::kNull;
  /// Only of a string.
  std::optional<std::string> text;

  bool operator==(const RowValue&) const = default;
};

using ValueRow = std::vector<RowValue>;

RowValue describe_value(const Node& value) {
  using enum RowValue::Look;
  if (value.kind() != Kind::kString) return {value.is_null() ? kNull : kTyped};
  if (is_null_word(value.text)) return {kNull, std::string(value.text)};
  Node typed;
  const bool is_typed = std::ranges::all_of(value.text, is_digit) ||
                        read_number(value.text, typed) || read_iso_time(value.text, typed);
  return {is_typed ? kTypedString : kWords, std::string(value.text)};
}

bool is_batch_of_objects(const Node& list) {
  bool has_object = false;
  for (const Node& value : Children(list)) {
    if (!value.is_null() && value.kind() != Kind::kStruct) return false;
    has_object |= !value.is_null();
  }
  return has_object;
}

/// The first records of a text, if it is framed in one way.
struct HeadRecords {
  std::vector<ValueRow> rows;
  std::size_t objects = 0;
  std::size_t scalars = 0;
  std::size_t broken = 0;
  bool starts_with_row = false;

  void add(const Node& record) {
    if (!is_nested(record.kind())) {
      ++scalars;
    } else if (record.kind() == Kind::kStruct || is_batch_of_objects(record)) {
      ++objects;
    } else {
      ValueRow& row = rows.emplace_back();
      for (const Node& value : Children(record)) row.push_back(describe_value(value));
    }
  }

  bool are_rows() const { return scalars == 0 && rows.size() > objects && rows.size() >= broken; }
};

HeadRecords read_head_records(std::string_view head, const JsonShape& shape, const Limits& limits) {
  HeadRecords records;
  // A record that the head cuts short is only one more that is broken.
  JsonFramer framer(head, shape, limits.max_nesting, /*complete=*/true);
  for (std::size_t count = 0; count < kSniffedRecords && framer.seek(); ++count) {
    const auto add = [&](const Node& record) { records.add(record); };
    if (!visit_json(framer.take().value_or(""), add)) ++records.broken;
    if (count == 0) records.starts_with_row = !records.rows.empty();
  }
  return records;
}

bool is_usual_column_name(const RowValue& value) {
  constexpr auto kLastWords = std::to_array<std::string_view>(
      {"address", "amount",      "category", "city",   "code",  "count",  "country",
       "date",    "description", "email",    "id",     "key",   "label",  "name",
       "price",   "qty",         "quantity", "region", "state", "status", "time",
       "title",   "type",        "url",      "value"});
  const std::string name = column_name(*value.text);
  return std::ranges::contains(kLastWords, std::string_view(name).substr(name.rfind('_') + 1));
}

/// What speaks for and against taking a first row of strings for a header.
struct HeaderEvidence {
  bool is_unlike_data = false;
  bool is_like_data = false;

  void weigh(std::span<const ValueRow> rows, std::size_t column) {
    using enum RowValue::Look;
    const RowValue& name = rows.front()[column];
    std::size_t values = 0;
    std::size_t unlike = 0;
    for (const ValueRow& row : rows) {
      if (column >= row.size() || row[column].look == kNull || row == rows.front()) continue;
      ++values;
      unlike += row[column].look > name.look ? 1 : 0;
      is_like_data |= row[column] == name;
    }
    if (name.look == kNull || values == 0) return;
    is_unlike_data |= unlike * 2 > values;
    is_like_data |= name.look == kTypedString && unlike == 0;
  }
};

/// Nothing if the rows do not tell.
std::optional<bool> starts_with_header(std::span<const ValueRow> rows) {
  const ValueRow& first = rows.front();
  if (first.empty() ||
      !std::ranges::all_of(first, [](const auto& v) { return v.text.has_value(); }))
    return false;
  const auto usual = static_cast<std::size_t>(std::ranges::count_if(first, is_usual_column_name));
  HeaderEvidence evidence{.is_unlike_data =
                              usual * 2 > first.size() || column_name(*first[0].text) == "id"};
  for (std::size_t column = 0; column < first.size(); ++column) evidence.weigh(rows, column);
  if (evidence.is_unlike_data == evidence.is_like_data) return std::nullopt;
  return evidence.is_unlike_data;
}

std::vector<std::string> header_names(std::string_view row) {
  std::vector<std::string> names;
  visit_json(row, [&](const Node& list) {
    for (const Node& name : Children(list)) names.emplace_back(name.text);
  });
  return names;
}

JsonRowsHead after_header(std::string_view head, JsonShape shape, const Limits& limits) {
  JsonFramer framer(head, std::move(shape), limits.max_nesting, /*complete=*/true);
  framer.seek();
  const std::string_view row = framer.take().value_or("");
  JsonRowsHead result{framer.layout(), framer.position()};
  result.shape.header = std::make_shared<const std::vector<std::string>>(header_names(row));
  return result;
}

/// The first character in the array that `text` opens with, or 0.
char first_in_array(std::string_view text) {
  text = trim(text);
  return text.starts_with('[') && text.size() > 1 ? trim(text.substr(1)).front() : '\0';
}

}  // namespace

std::optional<JsonRowsHead> sniff_json_rows(std::string_view head, bool complete,
                                            std::optional<bool> header, const Limits& limits) {
  const char first = first_in_array(head);
  if (first == '\0' || first == '{' || first == ']') return std::nullopt;
  JsonShape shape{.arrays = first == '[',
                  .header = std::make_shared<const std::vector<std::string>>()};
  HeadRecords records = read_head_records(head, shape, limits);
  if (shape.arrays && records.scalars > 0) {
    shape.arrays = false;
    records = read_head_records(head, shape, limits);
  }
  if (!records.are_rows()) return std::nullopt;

  const bool is_alone = !shape.arrays && records.rows.size() == 1 && complete && !header;
  if (!header && records.starts_with_row) header = starts_with_header(records.rows);
  // One array of values is more often a list than a row.
  if (is_alone && header != true) return std::nullopt;
  if (header == false) return JsonRowsHead{std::move(shape)};
  if (!records.starts_with_row) {
    throw Error(ErrorKind::kSource, "its first row, which may name the columns, is broken",
                "Mend that row, or set the source's `header` to false.");
  }
  if (!header) {
    throw Error(ErrorKind::kSource,
                "its records are arrays, and nothing tells whether the first names the columns",
                "Set the source's `header` to true or false.");
  }
  return after_header(head, std::move(shape), limits);
}

bool opens_with_json_row(std::string_view text) {
  std::string_view line = trim(text.substr(0, text.find_first_of("\r\n")));
  if (line.ends_with(',')) line.remove_suffix(1);
  return line.starts_with('[') && visit_json(line, [](const Node&) {});
}

}  // namespace skippr

#include "decode/formats/json_rows.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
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
  enum class Look : std::uint8_t {
    kNull,
    kWords,
    kPeriod,  ///< A string with a year or a date, which may name a column of figures.
    kFigure,  ///< A string with any other number.
    kTyped,
  };

  Look look = Look::kNull;
  /// Only of a string.
  std::optional<std::string> text;

  bool operator==(const RowValue&) const = default;
};

using ValueRow = std::vector<RowValue>;

/// What stands in a row of data where a number is missing.
bool is_stand_in(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"-", "--", "?", "missing", "nan", "none", "tbd", "unknown"});
  return is_null_word(text) || std::ranges::contains(kWords, ascii_lower(text));
}

RowValue::Look look_of_string(std::string_view text) {
  using enum RowValue::Look;
  if (is_stand_in(text)) return kNull;
  const bool is_digits = std::ranges::all_of(text, is_digit);
  const bool is_year = is_digits && text.size() == 4 && text >= "1800" && text < "2200";
  Node typed;
  if (is_year || read_iso_time(text, typed)) return kPeriod;
  return is_digits || read_number(text, typed) ? kFigure : kWords;
}

RowValue describe_value(const Node& value) {
  using enum RowValue::Look;
  if (value.kind() != Kind::kString) return {value.is_null() ? kNull : kTyped};
  return {look_of_string(value.text), std::string(value.text)};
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
    } else if (record.size > 1) {
      starts_with_row |= rows.empty() && objects + scalars + broken == 0;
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
  }
  return records;
}

bool is_usual_column_name(const RowValue& value) {
  constexpr auto kLastWords = std::to_array<std::string_view>(
      {"address", "amount",      "category", "city",   "code",  "count",  "country",
       "date",    "description", "email",    "id",     "key",   "label",  "name",
       "price",   "qty",         "quantity", "region", "state", "status", "time",
       "title",   "type",        "url",      "value"});
  // `order_date` is one, but `Kansas City` is not.
  const std::string text = value.text.value_or("");
  const std::string name = column_name(text);
  return !text.contains(' ') &&
         std::ranges::contains(kLastWords, std::string_view(name).substr(name.rfind('_') + 1));
}

/// What speaks for and against taking a first row of strings for a header.
struct HeaderEvidence {
  bool is_unlike_data = false;
  bool is_like_data = false;

  void weigh(std::span<const ValueRow> rows, std::size_t column) {
    using enum RowValue::Look;
    const RowValue& name = rows.front()[column];
    std::map<RowValue::Look, std::size_t> below;
    std::size_t values = 0;
    for (const ValueRow& row : rows) {
      if (column >= row.size() || row[column].look == kNull || row == rows.front()) continue;
      ++values;
      ++below[row[column].look];
      is_like_data |= row[column] == name;
    }
    if (values == 0) return;
    if (name.look == kWords) is_unlike_data |= below[kWords] * 10 <= values;
    if (name.look == kPeriod) is_unlike_data |= below[kTyped] == values;
    is_like_data |= name.look == kFigure || (name.look == kPeriod && below[kPeriod] == values);
  }
};

/// As in `[["name", "Ann"], ["age", 5]]`, where the keys go down the first column.
bool are_entries(std::span<const ValueRow> rows) {
  const auto starts_within = [](const RowValue& value, char least, char most) {
    return value.look == RowValue::Look::kWords && value.text->front() >= least &&
           value.text->front() <= most;
  };
  const auto is_entry = [&](const ValueRow& row) {
    return row.size() == 2 && starts_within(row[0], 'a', 'z');
  };
  return rows.size() > 1 && std::ranges::all_of(rows, is_entry) &&
         starts_within(rows[0][1], 'A', 'Z');
}

/// Nothing if the rows do not tell.
std::optional<bool> starts_with_header(std::span<const ValueRow> rows) {
  const ValueRow& first = rows.front();
  if (std::ranges::contains(first, RowValue::Look::kTyped, &RowValue::look)) return false;
  const auto usual = static_cast<std::size_t>(std::ranges::count_if(first, is_usual_column_name));
  HeaderEvidence evidence{.is_unlike_data = usual * 2 > first.size() || first[0].text == "id"};
  for (std::size_t column = 0; column < first.size(); ++column) evidence.weigh(rows, column);
  // A header may have a null in its corner, but data has more of them.
  evidence.is_like_data |= std::ranges::contains(first, RowValue());
  if (evidence.is_unlike_data == evidence.is_like_data || are_entries(rows)) return std::nullopt;
  return evidence.is_unlike_data;
}

std::vector<std::string> header_names(std::string_view row) {
  std::vector<std::string> names;
  visit_json(row, [&](const Node& list) {
    for (const Node& name : Children(list)) names.emplace_back(name.is_null() ? "" : name.text);
  });
  return names;
}

JsonRowsHead after_header(std::string_view head, JsonShape shape, const Limits& limits) {
  JsonFramer framer(head, std::move(shape), limits.max_nesting, /*complete=*/true);
  std::vector<std::string> names;
  while (names.empty() && framer.seek()) names = header_names(framer.take().value_or(""));
  JsonRowsHead result{framer.layout(), framer.position()};
  result.shape.header = std::make_shared<const std::vector<std::string>>(std::move(names));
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

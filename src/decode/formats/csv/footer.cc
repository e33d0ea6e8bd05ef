#include "decode/formats/csv/footer.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "base/text.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/total_label.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return equals_ignoring_case(text.substr(0, start.size()), start);
  });
}

/// As database clients end their output: `(3 rows)`, `3 rows selected.`
bool is_row_count(std::string_view text) {
  const bool is_bracketed = text.starts_with('(') && text.ends_with(')');
  text.remove_prefix(is_bracketed ? 1 : 0);
  const std::size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
  return digits > 0 && starts_with_any(text.substr(digits), {" row", " record"}) &&
         (is_bracketed || text.contains(" selected") || text.contains(" in set"));
}

bool is_credit(std::string_view text) {
  return starts_with_any(text, {"source:", "sources:", "data source:", "quelle:", "©", "(c) "});
}

bool opens_like_note(std::string_view text) {
  return is_credit(text) ||
         starts_with_any(text, {"note:", "notes:", "* ", "copyright ", "generated", "exported",
                                "printed", "created ", "last updated", "end of ", "total rows",
                                "total records", "row count", "record count"});
}

std::string_view first_text(const SampleRow& row) { return row.cell(row.indent()); }

}  // namespace

FooterFinder::FooterFinder(SampleRows body, std::size_t width, char delimiter)
    : width_(width), delimiter_(delimiter), indent_(width) {
  for (const SampleRow& row : body) indent_ = std::min(indent_, row.indent());
  if (!body.empty() && body.front().filled() > 1) {
    const SampleRow& first = body.front();
    has_rows_like_notes_ = opens_like_note(first_text(first));
    is_spaced_ = is_prose(first.raw, delimiter);
  }
  // The sample may reach the footer. In a single column, only a gap could show that.
  std::size_t size = body.size();
  for (std::size_t index = size; index > 0 && is_slight(body[index - 1]); --index) {
    if (width_ - indent_ > 1 || body[index - 1].after_blank) size = index - 1;
  }
  body = body.first(size);
  starts_with_value_ = is_value(usual_look(body, indent_));
  for (const SampleRow& row : body) {
    most_words_ = std::max(most_words_, count_words(row.cell(indent_)));
    has_blank_lines_ |= row.after_blank && &row != body.data();
    has_words_ = has_words_ ||
                 (starts_with_value_ && look_of(row.cell(indent_)) == Look::kWord &&
                  row.has_values() && judge_total_label(row.cell(indent_)) == TotalLabel::kNone);
    has_lone_cells_ |= row.filled() == 1;
  }
}

bool FooterFinder::is_slight(const SampleRow& row) const {
  const std::string_view text = first_text(row);
  if (row.malformed || row.indent() > indent_) return false;
  if (row.filled() == 1) return is_row_count(text) || look_of(text) == Look::kWord;
  if (has_rows_like_notes_ || !opens_like_note(text)) return false;
  return row.filled() * 2 <= width_ || (!is_spaced_ && is_prose(row.raw, delimiter_)) ||
         (starts_with_value_ && (row.filled() == 2 || row.filled() < width_));
}

bool FooterFinder::is_note(const SampleRow& row, bool is_set_apart) const {
  const std::string_view text = first_text(row);
  // A table that was copied out of Markdown ends with its fence, and a file from DOS with Ctrl-Z.
  if (is_row_count(text) || text == "```" || text == "\x1a") return true;
  const std::size_t words = count_words(text);
  const bool is_one_column = width_ - indent_ <= 1;
  if (starts_with_value_ && !has_words_) {
    return opens_like_note(text) || (is_set_apart ? words >= 2 : words >= 3 && !is_one_column);
  }
  // In a single column of text, nothing else tells a note from a value.
  if (is_one_column) return is_set_apart && is_credit(text);
  if (is_set_apart) return opens_like_note(text) || words >= std::max(most_words_, 1UZ) + 2;
  const bool is_short = row.cells.size() < width_ && !has_lone_cells_;
  return is_credit(text) || (is_short && opens_like_note(text) &&
                             text.find_first_of(":*0123456789") != std::string_view::npos);
}

std::size_t FooterFinder::find(SampleRows rows,
                               const std::function<bool(const SampleRow&)>& is_total,
                               const std::function<bool(const SampleRow&)>& is_comment) const {
  std::size_t index = rows.size();
  while (index > 0 &&
         (is_total(rows[index - 1]) || is_comment(rows[index - 1]) || is_slight(rows[index - 1]))) {
    --index;
  }
  // All that follows a gap is one block, which is a footer if any of it is a note.
  std::optional<std::size_t> gap;
  for (; index < rows.size() && !is_total(rows[index]); ++index) {
    if (rows[index].after_blank && !has_blank_lines_ && !gap) gap = index;
    if (!is_comment(rows[index]) && is_note(rows[index], gap.has_value())) {
      index = gap.value_or(index);
      break;
    }
  }
  while (index > 0 && is_comment(rows[index - 1])) --index;
  return index;
}

}  // namespace skippr

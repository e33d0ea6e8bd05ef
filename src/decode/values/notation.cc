#include "decode/values/notation.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <fmt/format.h>

#include "decode/values/cells.h"

namespace skippr {
namespace {

constexpr std::size_t kMaxNotations = 1 << 20;

/// The characters that stand for one notation, after the count of columns that have it.
constexpr std::size_t kNotationBytes = 6;

/// Whether its cells read the same with no notation.
bool is_plain(const Notation& notation) {
  return (notation.decimal_mark == '.' || notation.decimal_mark == Notation::kOpen) &&
         notation.date_order == Notation::kOpen && notation.padding == Notation::kOpen &&
         !notation.needs_mark && !notation.needs_order;
}

bool are_opposed(char a, char b) {
  const auto is_settled = [](char c) { return c != Notation::kOpen && c != Notation::kMixed; };
  return a != b && is_settled(a) && is_settled(b);
}

}  // namespace

void set_sheet_cell(Node& node, std::string_view text) {
  static const Notation kSheet{.origin = Notation::Origin::kSheet, .decimal_mark = '.'};
  set_cell(node, text, &kSheet);
}

void set_text_cell(Node& node, std::string_view text) {
  static const Notation kText{.origin = Notation::Origin::kSheetText};
  set_cell(node, text, &kText);
}

Kind apparent_kind(std::string_view cell) {
  Node node;
  set_cell(node, cell);
  std::string scratch;
  const CellReading reading = read_cell(node, {}, scratch);
  if (reading.doubt == Doubt::kDecimalMark) return Kind::kDouble;
  if (reading.doubt != Doubt::kNone) return Kind::kDate;
  return reading.value && reading.likeness != Likeness::kCode ? reading.value->kind()
                                                              : Kind::kString;
}

std::string notations_to_text(std::span<const Notation> notations) {
  if (std::ranges::all_of(notations, is_plain)) return {};
  std::string text = fmt::format("{}", static_cast<unsigned char>(notations.front().delimiter));
  for (const auto run : notations | std::views::chunk_by(std::ranges::equal_to())) {
    const Notation& notation = run.front();
    text += fmt::format("/{}{}{}{}{:d}{:d}{:d}", run.size(), notation.decimal_mark,
                        notation.date_order, notation.padding, notation.may_start_with_year,
                        notation.needs_mark, notation.needs_order);
  }
  return text;
}

std::vector<Notation> notations_from_text(std::string_view text, const Spelling& given) {
  const auto take_number = [&text] {
    std::size_t number = 0;
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
    return number;
  };
  const auto delimiter = static_cast<char>(take_number());
  std::vector<Notation> notations;
  while (text.starts_with('/')) {
    text.remove_prefix(1);
    const std::size_t count = take_number();
    if (text.size() < kNotationBytes || count > kMaxNotations - notations.size()) return {};
    notations.insert(
        notations.end(), count,
        Notation{.delimiter = delimiter,
                 .decimal_mark = given.decimal_separator != 0 ? given.decimal_separator : text[0],
                 .date_order = text[1],
                 .padding = text[2],
                 .may_start_with_year = text[3] == '1',
                 .needs_mark = text[4] == '1',
                 .needs_order = text[5] == '1',
                 .date_format = given.date_format});
    text.remove_prefix(kNotationBytes);
  }
  if (!text.empty()) return {};
  return notations;
}

bool contradicts(std::span<const Notation> earlier, std::span<const Notation> now) {
  return std::ranges::any_of(std::views::zip(earlier, now), [](const auto& pair) {
    const auto& [old, fresh] = pair;
    const bool took_point = old.decimal_mark == Notation::kOpen && old.delimiter != ';';
    const char mark = took_point ? '.' : old.decimal_mark;
    return (old.needs_mark && are_opposed(mark, fresh.decimal_mark)) ||
           are_opposed(old.date_order, fresh.date_order);
  });
}

bool note_borrowing(std::span<const Notation> earlier, std::span<Notation> now) {
  for (auto [old, fresh] : std::views::zip(earlier, now)) {
    fresh.has_borrowed = (old.needs_mark && old.decimal_mark == Notation::kOpen) ||
                         (old.needs_order && old.date_order == Notation::kOpen);
  }
  return std::ranges::any_of(now, &Notation::has_borrowed);
}

}  // namespace skippr

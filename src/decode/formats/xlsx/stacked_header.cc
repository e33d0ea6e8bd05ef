#include "decode/formats/xlsx/stacked_header.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "base/text.h"

namespace skippr::xlsx {
namespace {

constexpr std::uint32_t kMaxTitleRows = 30;
constexpr std::uint32_t kMaxHeaderRows = 4;
/// The header, perhaps an empty row, and a row of data.
constexpr std::uint32_t kRowsExamined = kMaxHeaderRows + 2;
constexpr std::size_t kMaxLabelBytes = 200;

class HeaderFinder final : public SheetParser {
 public:
  HeaderFinder(std::unique_ptr<ByteStream> part, CellReader& cells, const Limits& limits)
      : SheetParser(std::move(part), limits), cells_(cells) {}

  std::optional<StackedHeader> find() {
    while (!has_head_ && advance()) {
    }
    if (!has_gap_over_value()) return std::nullopt;
    finish();
    StackedHeader header{.first_row = top_, .last_row = top_};
    while (header.last_row + 1 < top_ + kMaxHeaderRows && groups_next_row(header.last_row)) {
      ++header.last_row;
    }
    if (header.last_row == top_) return std::nullopt;
    for (std::uint32_t row = top_; row <= header.last_row; ++row) add_names(row, header);
    return header;
  }

 private:
  struct Label {
    std::string text;
    bool is_text = false;
    /// The far corner of the range that it is merged over, or its own place.
    CellPlace last;
  };
  using Row = std::map<std::uint32_t, Label>;

  /// Keeps the rows from the first that has two values. Those above it are titles.
  void accept(const Cell& cell) override {
    const auto [row, column] = cell.place;
    if (has_head_) return;
    if (row != top_ && rows_[top_].size() < 2) {
      rows_.clear();
      top_ = row;
      first_prose_row_ = UINT32_MAX;
      ++titles_;
    }
    has_head_ = titles_ > kMaxTitleRows || row >= top_ + kRowsExamined;
    if (has_head_) return pause();
    const CellValue value = cells_.read(cell);
    if (value.spelling.empty()) return;
    if (value.spelling.size() > kMaxLabelBytes) first_prose_row_ = std::min(first_prose_row_, row);
    rows_[row][column] = {std::string(trim(value.spelling.substr(0, kMaxLabelBytes))),
                          value.is_text, cell.place};
  }

  void accept_merged(const CellRange& range) override {
    const auto row = rows_.find(range.first.row);
    if (row == rows_.end() || !row->second.contains(range.first.column)) return;
    row->second[range.first.column].last = range.last;
  }

  static bool is_all_text(const Row& row) {
    return std::ranges::all_of(row | std::views::values, &Label::is_text);
  }

  bool has_gap_over_value() {
    const Row& top = rows_[top_];
    if (top.size() < 2 || !is_all_text(top)) return false;
    return std::ranges::any_of(rows_[top_ + 1] | std::views::keys, [&](std::uint32_t column) {
      return column > top.begin()->first && !top.contains(column);
    });
  }

  /// Whether the row after `row` is part of the header too. Cells that are merged across do not
  /// show that by themselves, since "Name" may well stand over first names and surnames.
  bool groups_next_row(std::uint32_t row) {
    const Row& next = rows_[row + 1];
    const auto is_group = [&](const auto& entry) {
      const CellPlace last = entry.second.last;
      return last.row == row && last.column > entry.first && next.contains(entry.first);
    };
    if (row + 1 >= first_prose_row_ || std::ranges::none_of(rows_[row], is_group)) return false;
    if (is_merged_downwards(row)) return true;
    const auto is_group_or_alone = [&](const auto& entry) {
      return is_group(entry) || !next.contains(entry.first);
    };
    return std::ranges::all_of(rows_[row], is_group_or_alone) && names_typed_column(row + 1);
  }

  bool is_merged_downwards(std::uint32_t row) {
    for (std::uint32_t above = top_; above <= row; ++above) {
      const auto reaches = [&](const Label& label) { return label.last.row > row; };
      if (std::ranges::any_of(rows_[above] | std::views::values, reaches)) return true;
    }
    return false;
  }

  /// Whether `row` is all text, some of which stands over numbers or dates.
  bool names_typed_column(std::uint32_t row) {
    const Row& names = rows_[row];
    const auto is_named_value = [&](const auto& entry) {
      return !entry.second.is_text && names.contains(entry.first);
    };
    return is_all_text(names) && std::ranges::any_of(rows_, [&](const auto& below) {
             return below.first > row && std::ranges::any_of(below.second, is_named_value);
           });
  }

  void add_names(std::uint32_t row, StackedHeader& header) {
    const Row& labels = rows_[row];
    for (auto label = labels.begin(); label != labels.end(); ++label) {
      const auto next = std::next(label);
      std::uint32_t last = row == header.last_row ? label->first : label->second.last.column;
      if (next != labels.end()) last = std::min(last, next->first - 1);
      for (std::uint32_t column = label->first; column <= std::max(last, label->first); ++column) {
        std::string& name = header.names[column];
        name += (name.empty() ? "" : " ") + label->second.text;
      }
    }
  }

  CellReader& cells_;
  std::map<std::uint32_t, Row> rows_;
  std::uint32_t top_ = 0;
  std::uint32_t titles_ = 0;
  /// The first that has a text too long for a name.
  std::uint32_t first_prose_row_ = UINT32_MAX;
  bool has_head_ = false;
};

}  // namespace

std::optional<StackedHeader> find_stacked_header(std::unique_ptr<ByteStream> part,
                                                 CellReader& cells, const Limits& limits) {
  return HeaderFinder(std::move(part), cells, limits).find();
}

}  // namespace skippr::xlsx

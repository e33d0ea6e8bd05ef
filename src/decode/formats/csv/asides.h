// Rows of a table that are not its data.
#pragma once

#include <bitset>
#include <string_view>
#include <vector>

#include "decode/formats/csv/scanner.h"

namespace skippr {

/// What they are called, for RecordSink::leave_out().
namespace aside {
inline constexpr std::string_view kTitle = "a title row";
inline constexpr std::string_view kComment = "a comment";
inline constexpr std::string_view kUnits = "a row of units";
inline constexpr std::string_view kRepeatedHeader = "a repeated header";
inline constexpr std::string_view kTotal = "a total";
inline constexpr std::string_view kFooter = "a footer";
inline constexpr std::string_view kSkipped = "a skipped row";
}  // namespace aside

/// Whether `line` opens as comments do, and not as `#1`, `#ff0000` or `#N/A`.
bool has_comment_mark(std::string_view line);

/// Whether each delimiter in `line` is followed by a space, as in a sentence.
bool is_prose(std::string_view line, char delimiter);

/// Finds those that can be told without their neighbours: comments and repeated headers.
class Asides {
 public:
  /// `shape` must outlive this.
  explicit Asides(const CsvShape& shape);

  /// What `row` is, or nothing for data.
  std::string_view classify(const CsvRow& row) const {
    if (!row.cells.empty() && !may_start_with(row.cells.front().text)) [[likely]] {
      return {};
    }
    return look_closely(row);
  }

  /// False if a row with this first cell is surely data, and not blank.
  bool may_start_with(std::string_view cell) const { return initials_[initial(cell)]; }

  /// Whether a blank row or a repeated header could have this cell.
  bool may_have(std::string_view cell) const;

 private:
  static unsigned char initial(std::string_view cell) { return cell.empty() ? 0 : cell.front(); }

  std::string_view look_closely(const CsvRow& row) const;
  bool is_comment(const CsvRow& row) const;

  const CsvShape& shape_;
  /// What the first cell of such a row can start with.
  std::bitset<256> initials_;
  /// The cells of the rows above the data, sorted.
  std::vector<std::string_view> words_;
};

}  // namespace skippr

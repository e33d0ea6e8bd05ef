// `1.250` and `03/04/2031` each have two readings. A file's other cells say which is meant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

/// How one column of one file writes numbers and dates.
struct Notation {
  /// The file says nothing, or has it both ways.
  static constexpr char kOpen = '?';
  static constexpr char kMixed = '*';

  enum class Origin : std::uint8_t {
    kText,       ///< A delimited file.
    kSheet,      ///< A sheet's numbers and dates, as JSON and ISO 8601 spell them.
    kSheetText,  ///< A sheet's text, which stays text.
  };

  Origin origin = Origin::kText;
  char delimiter = ',';
  /// '.', ',', kOpen or kMixed.
  char decimal_mark = kOpen;
  /// What comes first in a date: 'd', 'm', kOpen or kMixed.
  char date_order = kOpen;
  /// The column's dates have a day or month like `04`, '0'; or like `4`, '1'; or else kOpen.
  char padding = kOpen;
  /// Dates like `19-03-25` may as well start with their year.
  bool may_start_with_year = false;
  /// Some cell of the column has another value under another decimal mark.
  bool needs_mark = false;
  /// The same for the order of day and month.
  bool needs_order = false;
  /// Before the file grew it left such cells open, so they went by other files.
  bool has_borrowed = false;
  /// The user's, which leaves no other order of day and month.
  std::string date_format;

  bool operator==(const Notation&) const = default;
};

/// What two pieces of evidence for a mark or an order say together.
constexpr char agree(char a, char b) {
  if (a == Notation::kOpen || b == Notation::kOpen) return a == Notation::kOpen ? b : a;
  return a == b ? a : Notation::kMixed;
}

/// Makes `node` a cell. `notation` must outlive it, and is null for a value with no file of cells
/// around it, such as one in XML or in a path.
inline void set_cell(Node& node, std::string_view text, const Notation* notation = nullptr) {
  node.text = text;
  node.notation = notation;
  node.type.kind = Kind::kString;
  node.form = Form::kCell;
}

/// The same for a sheet's bare and quoted cells. A sheet needs no survey.
void set_sheet_cell(Node& node, std::string_view text);
void set_text_cell(Node& node, std::string_view text);

/// What a cell is under some notation: kLong, kDouble, kDate, kTime, kBoolean and so on, or else
/// kString. It is for telling data from headers and notes.
Kind apparent_kind(std::string_view cell);

/// Gathers the evidence of a file's data rows. Each column goes by its own cells, and failing that
/// by the other columns.
class NotationSurvey {
 public:
  NotationSurvey(std::size_t columns, char delimiter, Spelling given);
  NotationSurvey(const NotationSurvey&);
  NotationSurvey(NotationSurvey&&) noexcept;
  NotationSurvey& operator=(const NotationSurvey&);
  NotationSurvey& operator=(NotationSurvey&&) noexcept;
  ~NotationSurvey();

  /// A `column` beyond the last is ignored.
  void observe(std::size_t column, std::string_view cell, bool quoted);

  /// Whether some cell so far has two readings, so that the rest of the file could matter. It takes
  /// time in proportion to the columns.
  bool has_doubts() const;

  /// Whether later text of the file might hold such a cell, if there is none so far. It is quick.
  bool could_matter(std::string_view text) const;

  /// One for each column.
  std::vector<Notation> conclude() const;

 private:
  struct Column;

  char shared_mark() const;
  char shared_order(char separator) const;

  char delimiter_;
  Spelling given_;
  std::vector<Column> columns_;
};

/// A short ASCII text for a file's notations, without `date_format` and `has_borrowed`. It has no
/// spaces, and is empty if the cells need no notation.
std::string notations_to_text(std::span<const Notation> notations);

/// The inverse, with what `given` says put over it. Empty if `text` is damaged.
std::vector<Notation> notations_from_text(std::string_view text, const Spelling& given = {});

/// Whether cells that were read under `earlier` may have another value under `now`.
bool contradicts(std::span<const Notation> earlier, std::span<const Notation> now);

/// Sets `has_borrowed` in the notations of a file that has grown. Returns whether any has it.
bool note_borrowing(std::span<const Notation> earlier, std::span<Notation> now);

}  // namespace skippr

#pragma once

#include <cstddef>
#include <functional>

#include "decode/formats/csv/sample.h"

namespace skippr {

/// Tells the notes under a table from short rows of its data, by how they differ from its first
/// rows.
class FooterFinder {
 public:
  FooterFinder() = default;
  /// `body` is the first rows under the header of a table that is `width` cells wide.
  FooterFinder(SampleRows body, std::size_t width, char delimiter);

  bool starts_with_value() const { return starts_with_value_; }

  /// The place of the footer's first row among the last `rows` of a file, or their count.
  std::size_t find(SampleRows rows, const std::function<bool(const SampleRow&)>& is_total,
                   const std::function<bool(const SampleRow&)>& is_comment) const;

  /// Whether `row` could be a part of a footer.
  bool is_slight(const SampleRow& row) const;

 private:
  bool is_note(const SampleRow& row, bool is_set_apart) const;

  std::size_t width_ = 0;
  char delimiter_ = ',';
  /// Empty columns to the left of the table.
  std::size_t indent_ = 0;
  bool starts_with_value_ = false;
  /// In any of the first column's cells.
  std::size_t most_words_ = 0;
  /// Some rows with numbers start with a word all the same.
  bool has_words_ = false;
  bool has_blank_lines_ = false;
  bool has_lone_cells_ = false;
  bool has_rows_like_notes_ = false;
  /// A space follows each delimiter, so rows look like sentences.
  bool is_spaced_ = false;
};

}  // namespace skippr

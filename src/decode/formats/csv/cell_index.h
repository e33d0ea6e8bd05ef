// Finds the cells of *regular* rows with vector instructions. Such a row has quotes only around
// whole cells or doubled inside them, and ends in LF or CRLF. CsvScanner reads the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "decode/formats/csv/shape.h"
#include "decode/vectors/level.h"

namespace skippr {

/// Whether it has regular rows at all.
bool can_be_indexed(const CsvDialect& dialect);

/// The length of the regular rows that `text` starts with, however many cells they have.
std::size_t measure_regular_rows(std::string_view text, const CsvDialect& dialect,
                                 Vectors vectors = widest_vectors());

class CellIndex {
 public:
  CellIndex(const CsvDialect& dialect, std::size_t width, Vectors vectors = widest_vectors())
      : dialect_(dialect), width_(width), vectors_(vectors) {}

  /// Indexes the regular rows of `width` cells that `text`, which is under 2 GB, starts with.
  /// Returns false if it stopped at another row, and true if at the end of the text.
  bool scan(std::string_view text);

  std::size_t rows() const { return rows_; }

  /// Where a row begins in the text, or for rows() where the last one ends.
  std::size_t start_of(std::size_t row) const { return stops_[row * width_] + 1; }

  /// The cells of one column, with their quotes.
  class Cells {
   public:
    std::string_view operator[](std::size_t row) const {
      const std::int32_t* const stops = stops_ + (row * width_);
      std::string_view cell(text_ + (stops[0] + 1), text_ + stops[1]);
      if (is_last_ && cell.ends_with('\r')) cell.remove_suffix(1);
      return cell;
    }

   private:
    friend CellIndex;

    Cells(const CellIndex& index, std::size_t column)
        : text_(index.text_),
          stops_(&index.stops_[column]),
          width_(index.width_),
          is_last_(column + 1 == width_) {}

    const char* text_;
    const std::int32_t* stops_;
    std::size_t width_;
    bool is_last_;
  };

  Cells column(std::size_t index) const { return {*this, index}; }

 private:
  using Positions = std::unique_ptr<std::int32_t[]>;  // NOLINT(*-c-arrays): it is not zeroed.

  const CsvDialect& dialect_;
  std::size_t width_;
  Vectors vectors_;
  const char* text_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t capacity_ = 0;
  /// -1, and then where each cell ends.
  Positions stops_;
  Positions line_feeds_;
};

}  // namespace skippr

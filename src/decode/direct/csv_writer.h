#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "decode/direct/direct_sink.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/cell_index.h"

namespace skippr {

struct Column;

/// Writes CSV rows straight into columns. It takes a *strip* of rows that fits the cache, finds all
/// of its cells, and converts them a column at a time.
class DirectCsvWriter {
 public:
  /// The arguments must outlive it.
  DirectCsvWriter(const CsvShape& shape, const Asides& asides)
      : shape_(shape), asides_(asides), index_(shape.dialect, shape.columns.size()) {}

  /// Writes a strip from the start of `text`, which is valid UTF-8 with kTextPadding after it.
  DirectRuns::Run write(std::string_view text, RowWriter& writer);

 private:
  static constexpr std::size_t kFirstStripBytes = 4 << 10;

  bool find_targets(Column& root);
  std::size_t count_records(std::size_t rows, std::string_view text) const;
  bool may_be_aside(std::size_t row, std::string_view text) const;
  std::string_view unquoted(std::string_view cell) const;
  bool is_null_value(std::string_view cell) const;
  const Notation* notation_of(std::size_t index) const {
    return shape_.notations.size() == targets_.size() ? &shape_.notations[index] : nullptr;
  }
  void note_cut_time(std::size_t row);
  void resize_strip(const DirectRuns::Run& run);

  // These return how many of the first `rows` they could write.
  std::size_t write_column(std::size_t index, std::size_t rows, RowWriter& writer);
  [[SKIPPR_AVX2]] std::size_t write_cells(std::size_t index, std::size_t rows, RowWriter& writer,
                                          auto try_to_write_plain);

  bool write_by_rules(std::size_t index, std::size_t row, RowWriter& writer);

  const CsvShape& shape_;
  const Asides& asides_;
  CellIndex index_;
  std::size_t strip_bytes_ = kFirstStripBytes;
  /// For each column of the file. Null if its cells are left out.
  std::vector<Column*> targets_;
  /// The row of each time in the strip that was cut.
  std::vector<std::size_t> cut_times_;
  std::string unescaped_;
};

}  // namespace skippr

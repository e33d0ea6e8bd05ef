#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include "io/shredded.h"
#include "parquet/source/output_bytes.h"
#include "parquet/source/value_builder.h"

namespace parquet {
class ParquetFileReader;
}

namespace skippr {

/// Reads the pages of one leaf column, through all row groups. Values stay in their dictionary
/// where that spares our writer work. Damage throws a ParquetException.
class LeafReader {
 public:
  /// `our_levels` has the definition level to give for each of the file's. `file` must outlive the
  /// reader, and make_value_builder() know the `type`.
  LeafReader(parquet::ParquetFileReader& file, int column, std::vector<std::uint8_t> our_levels,
             const std::shared_ptr<arrow::DataType>& type);

  /// The footer must have so many more. Each level is in range, and each row starts as one.
  ShreddedLeaf next(std::int64_t rows);

 private:
  using Levels = std::array<std::int16_t, ValueBuilder::kMostValues>;

  void begin_row_group();
  void take_rows(std::int64_t rows);
  int count_entries(std::int64_t& rows) const;
  void take_entries(int count);
  void take_indices(int count);
  bool has_entries();
  void read_dictionary(const parquet::DictionaryPage& page);
  void begin_page(const parquet::DataPage& page);
  std::span<const std::uint8_t> begin_levels(const parquet::DataPage& page);
  void spell_out_indices();
  std::shared_ptr<arrow::ArrayData> finish_values();

  parquet::ParquetFileReader& file_;
  int column_;
  const parquet::ColumnDescriptor& descriptor_;
  std::shared_ptr<arrow::DataType> type_;
  std::int16_t max_definition_;
  std::int16_t max_repetition_;
  std::vector<std::uint8_t> our_levels_;

  int next_group_ = 0;
  std::int64_t group_rows_left_ = 0;
  std::unique_ptr<parquet::PageReader> pages_;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  std::int64_t longest_entry_ = 0;

  std::shared_ptr<parquet::Page> page_;
  int page_entries_left_ = 0;
  bool page_has_indices_ = false;
  parquet::LevelDecoder definition_decoder_;
  parquet::LevelDecoder repetition_decoder_;
  std::unique_ptr<parquet::DictDecoder<parquet::Int32Type>> index_decoder_;
  /// The entries from `taken_` to `decoded_` are next.
  Levels decoded_definition_{};
  Levels decoded_repetition_{};
  int taken_ = 0;
  int decoded_ = 0;

  OutputBytes definition_;
  OutputBytes repetition_;
  /// The values so far are those of `values_`, and then those of `indices_`.
  std::unique_ptr<ValueBuilder> values_;
  OutputBytes indices_;
};

}  // namespace skippr

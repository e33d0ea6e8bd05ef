#include "parquet/source/bulk.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include <arrow/buffer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/size_statistics.h>

namespace skippr {
namespace {

/// A null or an empty value takes room too.
constexpr double kBytesPerValue = 8;

/// A damaged footer may claim any size, and doubles do not overflow.
std::int64_t to_size(double bytes) {
  return static_cast<std::int64_t>(std::clamp(bytes, 0.0, 0x1p62));
}

/// A dictionary page holds each value after its length in four bytes.
double longest_in_dictionary(parquet::PageReader& pages) {
  const auto page = pages.NextPage();
  if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) return 0;
  std::size_t longest = 0;
  std::uint32_t length = 0;
  for (std::string_view rest(*page->buffer()); rest.size() >= sizeof length;) {
    std::memcpy(&length, rest.data(), sizeof length);
    const std::size_t taken = std::min(sizeof length + length, rest.size());
    longest = std::max(longest, taken);
    rest.remove_prefix(taken);
  }
  return static_cast<double>(longest);
}

/// The bytes of all the values in a column, unless it is text and the footer does not say.
std::optional<double> stated_bytes(const parquet::ColumnChunkMetaData& chunk,
                                   const parquet::ColumnDescriptor& column) {
  if (column.physical_type() != parquet::Type::BYTE_ARRAY) {
    return static_cast<double>(chunk.num_values()) * std::max(column.type_length(), 0);
  }
  const auto sizes = chunk.size_statistics();
  return sizes ? sizes->unencoded_byte_array_data_bytes : std::nullopt;
}

RowBulk weigh_group(parquet::RowGroupReader& group, std::int64_t enough) {
  const parquet::RowGroupMetaData& footer = *group.metadata();
  const auto rows = static_cast<double>(footer.num_rows());
  double average = 0;
  double longest = 0;
  double hidden = 0;
  for (int index = 0; index < footer.num_columns(); ++index) {
    const auto chunk = footer.ColumnChunk(index);
    const auto stated = stated_bytes(*chunk, *footer.schema()->Column(index));
    const double values = static_cast<double>(chunk->num_values()) / rows;
    average += (values * kBytesPerValue) +
               (stated.value_or(static_cast<double>(chunk->total_uncompressed_size())) / rows);
    if (stated || !chunk->has_dictionary_page() || to_size(average) > enough) continue;
    const double value = longest_in_dictionary(*group.GetColumnPageReader(index));
    longest = std::max(longest, value);
    hidden += values * value;
  }
  return {.least = to_size(std::max(average, longest)), .most = to_size(average + hidden)};
}

}  // namespace

RowBulk weigh_rows(parquet::ParquetFileReader& file, std::int64_t enough) {
  RowBulk heaviest;
  for (int index = 0; index < file.metadata()->num_row_groups(); ++index) {
    const auto group = file.RowGroup(index);
    if (group->metadata()->num_rows() <= 0) continue;
    const RowBulk bulk = weigh_group(*group, enough);
    heaviest = {std::max(heaviest.least, bulk.least), std::max(heaviest.most, bulk.most)};
  }
  return heaviest;
}

}  // namespace skippr

#include "parquet/source/leaf_reader.h"

#include <algorithm>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <parquet/column_page.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

namespace skippr {
namespace {

/// Rows are weighed as they are held, so those in a dictionary must not expand to much more.
constexpr std::int64_t kLongestKeptEntry = 64;
/// Each batch has its whole dictionary checked, which is quicker for text than for numbers.
constexpr std::int64_t kMostKeptTextsPerValue = 4;

void require_sound(bool holds, const char* fault) {
  if (!holds) throw parquet::ParquetException(fault);
}

bool has_offsets(const arrow::ArrayData& values) { return values.buffers.size() == 3; }

std::int64_t longest_value(const arrow::ArrayData& values) {
  if (!has_offsets(values)) return values.type->byte_width();
  const auto* offsets = values.GetValues<std::int32_t>(1);
  std::int32_t longest = 0;
  for (std::int64_t at = 0; at < values.length; ++at) {
    longest = std::max(longest, offsets[at + 1] - offsets[at]);
  }
  return longest;
}

}  // namespace

LeafReader::LeafReader(parquet::ParquetFileReader& file, int column,
                       std::vector<std::uint8_t> our_levels,
                       const std::shared_ptr<arrow::DataType>& type)
    : file_(file),
      column_(column),
      descriptor_(*file.metadata()->schema()->Column(column)),
      type_(type),
      max_definition_(descriptor_.max_definition_level()),
      max_repetition_(descriptor_.max_repetition_level()),
      our_levels_(std::move(our_levels)),
      index_decoder_(parquet::MakeDictDecoder<parquet::Int32Type>()),
      values_(make_value_builder(descriptor_, type)) {}

ShreddedLeaf LeafReader::next(std::int64_t rows) {
  while (rows > 0) {
    while (group_rows_left_ == 0) begin_row_group();
    const std::int64_t count = std::min(rows, group_rows_left_);
    take_rows(count);
    rows -= count;
    group_rows_left_ -= count;
    require_sound(group_rows_left_ > 0 || !has_entries(), "a column has more rows than its group");
  }
  return {definition_.finish(), repetition_.finish(), finish_values()};
}

void LeafReader::begin_row_group() {
  spell_out_indices();
  dictionary_.reset();
  const auto group = file_.RowGroup(next_group_++);
  group_rows_left_ = group->metadata()->num_rows();
  if (group_rows_left_ == 0) return;
  pages_ = group->GetColumnPageReader(column_);
  require_sound(!has_entries() || decoded_repetition_[0] == 0, "a column begins inside a row");
}

void LeafReader::take_rows(std::int64_t rows) {
  // Only the start of another shows that a row with lists has ended.
  while ((rows > 0 || max_repetition_ > 0) && has_entries()) {
    const int count = count_entries(rows);
    if (count == 0) break;
    take_entries(count);
  }
  require_sound(rows == 0, "a column has fewer rows than its group");
}

/// How many of the decoded entries are within so many more `rows`, which it counts down.
int LeafReader::count_entries(std::int64_t& rows) const {
  const auto levels = std::span(decoded_repetition_).first(decoded_).subspan(taken_);
  int starts = static_cast<int>(levels.size());
  if (max_repetition_ > 0) {
    for (const std::int16_t level : levels) starts -= level != 0 ? 1 : 0;
  }
  if (starts <= rows) {
    rows -= starts;
    return static_cast<int>(levels.size());
  }
  int count = 0;
  while (rows > 0 || levels[count] != 0) rows -= levels[count++] == 0 ? 1 : 0;
  return count;
}

void LeafReader::take_entries(int count) {
  const auto stored = std::span(decoded_definition_).subspan(taken_, count);
  const std::int16_t defined = max_definition_;
  std::int16_t values = 0;
  for (const std::int16_t level : stored) values += level == defined ? 1 : 0;
  const std::span levels(definition_.extend<std::uint8_t>(count), stored.size());
  if (values == count) {
    std::ranges::fill(levels, our_levels_.back());
  } else if (our_levels_.back() == defined) {
    std::ranges::copy(stored, levels.data());
  } else {
    const std::uint8_t* const ours = our_levels_.data();
    std::ranges::transform(stored, levels.data(), [ours](int level) { return ours[level]; });
  }
  if (max_repetition_ > 0) {
    std::copy_n(&decoded_repetition_[taken_], count, repetition_.extend<std::uint8_t>(count));
  }
  taken_ += count;
  if (values == 0) return;
  if (page_has_indices_) return take_indices(values);
  spell_out_indices();
  values_->decode(values);
}

void LeafReader::take_indices(int count) {
  const std::span<std::int32_t> indices(indices_.extend<std::int32_t>(count), count);
  require_sound(index_decoder_->DecodeIndices(count, indices.data()) == count,
                "a page has fewer values than its levels say");
  const auto size = static_cast<std::uint32_t>(dictionary_->length);
  std::uint32_t strays = 0;
  for (const std::uint32_t index : indices) strays += index >= size ? 1 : 0;
  require_sound(strays == 0, "an index is beyond its dictionary");
}

/// Decodes more levels if all are taken. False at the end of the row group.
bool LeafReader::has_entries() {
  if (taken_ < decoded_) return true;
  while (page_entries_left_ == 0) {
    page_ = pages_->NextPage();
    if (!page_) return false;
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
      read_dictionary(static_cast<const parquet::DictionaryPage&>(*page_));
    } else if (page_->type() == parquet::PageType::DATA_PAGE ||
               page_->type() == parquet::PageType::DATA_PAGE_V2) {
      begin_page(static_cast<const parquet::DataPage&>(*page_));
    }
  }
  taken_ = 0;
  decoded_ = std::min(page_entries_left_, ValueBuilder::kMostValues);
  page_entries_left_ -= decoded_;
  const auto decode = [&](parquet::LevelDecoder& decoder, Levels& levels) {
    require_sound(decoder.Decode(decoded_, levels.data()) == decoded_,
                  "a page has fewer levels than its header says");
  };
  if (max_definition_ > 0) decode(definition_decoder_, decoded_definition_);
  if (max_repetition_ > 0) decode(repetition_decoder_, decoded_repetition_);
  return true;
}

void LeafReader::read_dictionary(const parquet::DictionaryPage& page) {
  require_sound(!dictionary_, "a column has more than one dictionary");
  require_sound(descriptor_.physical_type() != parquet::Type::BOOLEAN &&
                    (page.encoding() == parquet::Encoding::PLAIN ||
                     page.encoding() == parquet::Encoding::PLAIN_DICTIONARY),
                "a dictionary has an unknown encoding");
  const auto entries = make_value_builder(descriptor_, type_);
  entries->begin_page(parquet::Encoding::PLAIN, page.num_values(),
                      page.buffer()->span_as<std::uint8_t>());
  for (int left = page.num_values(); left > 0; left -= ValueBuilder::kMostValues) {
    entries->decode(std::min(left, ValueBuilder::kMostValues));
  }
  dictionary_ = entries->finish();
  longest_entry_ = longest_value(*dictionary_);
}

void LeafReader::begin_page(const parquet::DataPage& page) {
  require_sound(page.num_values() >= 0, "a page has a negative count");
  page_entries_left_ = page.num_values();
  const std::span bytes = begin_levels(page);
  page_has_indices_ = page.encoding() == parquet::Encoding::RLE_DICTIONARY ||
                      page.encoding() == parquet::Encoding::PLAIN_DICTIONARY;
  if (!page_has_indices_) return values_->begin_page(page.encoding(), page.num_values(), bytes);
  require_sound(dictionary_ != nullptr, "a page comes before its dictionary");
  index_decoder_->SetData(page.num_values(), bytes.data(), static_cast<int>(bytes.size()));
}

/// Returns the bytes that follow them.
std::span<const std::uint8_t> LeafReader::begin_levels(const parquet::DataPage& page) {
  auto bytes = page.buffer()->span_as<std::uint8_t>();
  const auto take = [&](std::int64_t size) {
    require_sound(size >= 0 && size <= std::ssize(bytes), "a page is shorter than its levels");
    return std::exchange(bytes, bytes.subspan(size)).data();
  };
  if (page.type() == parquet::PageType::DATA_PAGE_V2) {
    const auto begin = [&](parquet::LevelDecoder& decoder, std::int16_t highest, int size) {
      const std::uint8_t* levels = take(size);
      if (highest > 0) decoder.SetDataV2(size, highest, page.num_values(), levels);
    };
    const auto& header = static_cast<const parquet::DataPageV2&>(page);
    begin(repetition_decoder_, max_repetition_, header.repetition_levels_byte_length());
    begin(definition_decoder_, max_definition_, header.definition_levels_byte_length());
    return bytes;
  }
  const auto begin = [&](parquet::LevelDecoder& decoder, std::int16_t highest,
                         parquet::Encoding::type encoding) {
    if (highest == 0) return;
    take(decoder.SetData(encoding, highest, page.num_values(), bytes.data(),
                         static_cast<int>(bytes.size())));
  };
  const auto& header = static_cast<const parquet::DataPageV1&>(page);
  begin(repetition_decoder_, max_repetition_, header.repetition_level_encoding());
  begin(definition_decoder_, max_definition_, header.definition_level_encoding());
  return bytes;
}

void LeafReader::spell_out_indices() {
  if (indices_.size() > 0) values_->gather(*dictionary_, indices_.items<std::int32_t>());
  indices_.clear();
}

std::shared_ptr<arrow::ArrayData> LeafReader::finish_values() {
  const std::int64_t count = std::ssize(indices_.items<std::int32_t>());
  if (count == 0 || values_->length() > 0 || longest_entry_ > kLongestKeptEntry ||
      dictionary_->length > count * (has_offsets(*dictionary_) ? kMostKeptTextsPerValue : 1)) {
    spell_out_indices();
    return values_->finish();
  }
  return arrow::ArrayData::Make(arrow::dictionary(arrow::int32(), type_), count,
                                {nullptr, indices_.finish()}, {}, dictionary_, /*null_count=*/0);
}

}  // namespace skippr

#include "parquet/source/value_builder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_builders.h>
#include <parquet/encoding.h>
#include <parquet/exception.h>
#include <parquet/schema.h>

#include "io/arrow_status.h"
#include "parquet/source/output_bytes.h"

namespace skippr {
namespace {

constexpr std::int64_t kSlack = OutputBytes::kSlack;

template <typename Physical>
class PageValues : public ValueBuilder {
 public:
  PageValues(const parquet::ColumnDescriptor& column, std::shared_ptr<arrow::DataType> type)
      : column_(column), type_(std::move(type)) {}

  void begin_page(parquet::Encoding::type encoding, int count,
                  std::span<const std::uint8_t> bytes) final {
    if (!decoder_ || decoder_->encoding() != encoding) {
      decoder_ = parquet::MakeTypedDecoder<Physical>(encoding, &column_);
    }
    decoder_->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    plain_end_ = encoding == parquet::Encoding::PLAIN ? bytes.data() + bytes.size() : nullptr;
  }

  std::int64_t length() const final { return length_; }

 protected:
  using Value = Physical::c_type;

  void decode_into(Value* values, int count) {
    if (decoder_->Decode(values, count) != count) {
      throw parquet::ParquetException("a page has fewer values than its levels say");
    }
    length_ += count;
  }

  void count_gathered(std::span<const std::int32_t> places) { length_ += std::ssize(places); }

  /// Whether kSlack bytes may be read from the start of each value up to the one at `last`.
  bool has_slack(const std::uint8_t* last) const {
    return plain_end_ != nullptr && plain_end_ - last >= kSlack;
  }

  std::shared_ptr<arrow::ArrayData> finish_with(arrow::BufferVector buffers) {
    return arrow::ArrayData::Make(type_, std::exchange(length_, 0), std::move(buffers), 0);
  }

  int fixed_width() const { return column_.type_length(); }

 private:
  const parquet::ColumnDescriptor& column_;
  std::shared_ptr<arrow::DataType> type_;
  std::unique_ptr<parquet::TypedDecoder<Physical>> decoder_;
  const std::uint8_t* plain_end_ = nullptr;
  std::int64_t length_ = 0;
};

/// Gives a `T` for each value. A fixed string is taken for a decimal.
template <typename Physical, typename T>
class NumberBuilder final : public PageValues<Physical> {
 public:
  using PageValues<Physical>::PageValues;

  void decode(int count) override {
    T* const out = bytes_.extend<T>(count);
    if constexpr (std::is_same_v<T, Value>) {
      this->decode_into(out, count);
    } else {
      std::array<Value, ValueBuilder::kMostValues> stored;
      this->decode_into(stored.data(), count);
      convert(std::span(stored).first(count), out);
    }
  }

  void gather(const arrow::ArrayData& dictionary, std::span<const std::int32_t> places) override {
    const T* const entries = dictionary.GetValues<T>(1);
    T* out = bytes_.extend<T>(std::ssize(places));
    for (const std::int32_t place : places) *out++ = entries[place];
    this->count_gathered(places);
  }

  std::shared_ptr<arrow::ArrayData> finish() override {
    std::shared_ptr<arrow::Buffer> values = bytes_.finish();
    if constexpr (std::is_same_v<T, bool>) {
      values = check(arrow::internal::BytesToBits(values->span_as<std::uint8_t>()), "allocate");
    }
    return this->finish_with({nullptr, std::move(values)});
  }

 private:
  using Value = Physical::c_type;

  void convert(std::span<const Value> values, T* out) const {
    if constexpr (std::is_same_v<Value, parquet::FixedLenByteArray>) {
      const int width = this->fixed_width();
      const bool has_slack = this->has_slack(values.back().ptr);
      for (const Value value : values) {
        std::array<std::uint64_t, 2> halves{};
        has_slack ? std::memcpy(halves.data(), value.ptr, sizeof halves)
                  : std::memcpy(halves.data(), value.ptr, width);
        const T at_top = T{std::byteswap(halves[0])} << 64 | std::byteswap(halves[1]);
        *out++ = at_top >> (8 * (sizeof(T) - width));
      }
    } else {
      for (const Value value : values) *out++ = static_cast<T>(value);
    }
  }

  OutputBytes bytes_;
};

class FixedStringBuilder final : public PageValues<parquet::FLBAType> {
 public:
  using PageValues::PageValues;

  void decode(int count) override {
    std::array<Value, kMostValues> stored;
    decode_into(stored.data(), count);
    for (const Value value : std::span(stored).first(count)) add(value.ptr);
  }

  void gather(const arrow::ArrayData& dictionary, std::span<const std::int32_t> places) override {
    for (const std::int64_t place : places) {
      add(dictionary.buffers[1]->data() + (place * fixed_width()));
    }
    count_gathered(places);
  }

  std::shared_ptr<arrow::ArrayData> finish() override {
    return finish_with({nullptr, bytes_.finish()});
  }

 private:
  void add(const std::uint8_t* value) {
    std::memcpy(bytes_.extend<char>(fixed_width()), value, fixed_width());
  }

  OutputBytes bytes_;
};

class StringBuilder final : public PageValues<parquet::ByteArrayType> {
 public:
  using PageValues::PageValues;

  void decode(int count) override {
    std::array<Value, kMostValues> stored;
    decode_into(stored.data(), count);
    add(count, has_slack(stored[count - 1].ptr), [&](std::int64_t at) { return stored[at]; });
  }

  void gather(const arrow::ArrayData& dictionary, std::span<const std::int32_t> places) override {
    const auto* starts = dictionary.GetValues<std::int32_t>(1);
    const std::uint8_t* bytes = dictionary.buffers[2]->data();
    add(std::ssize(places), /*may_overrun=*/true, [=](std::int64_t at) {
      const std::int32_t start = starts[places[at]];
      return Value(starts[places[at] + 1] - start, bytes + start);
    });
    count_gathered(places);
  }

  std::shared_ptr<arrow::ArrayData> finish() override {
    begin_offsets();
    return finish_with({nullptr, offsets_.finish(), bytes_.finish()});
  }

 private:
  void begin_offsets() {
    if (offsets_.size() == 0) *offsets_.extend<std::int32_t>(1) = 0;
  }

  void add(std::int64_t count, bool may_overrun, auto value_at) {
    begin_offsets();
    std::int32_t* const ends = offsets_.extend<std::int32_t>(count);
    std::int64_t end = bytes_.size();
    for (std::int64_t at = 0; at < count; ++at) {
      ends[at] = static_cast<std::int32_t>(end += value_at(at).len);
    }
    if (end > std::numeric_limits<std::int32_t>::max()) {
      throw parquet::ParquetException("a few rows of one column are larger than 2 GB");
    }
    auto* out = bytes_.extend<std::uint8_t>(end - bytes_.size());
    for (std::int64_t at = 0; at < count; ++at) {
      const Value value = value_at(at);
      if (may_overrun && value.len <= kSlack) {
        std::memcpy(out, value.ptr, kSlack);
      } else {
        std::copy_n(value.ptr, value.len, out);
      }
      out += value.len;
    }
  }

  OutputBytes offsets_;
  OutputBytes bytes_;
};

}  // namespace

std::shared_ptr<arrow::DataType> plain_layout(const std::shared_ptr<arrow::DataType>& type) {
  switch (type->id()) {
    case arrow::Type::DICTIONARY:
      return plain_layout(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case arrow::Type::LARGE_STRING:
    case arrow::Type::STRING_VIEW: return arrow::utf8();
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::BINARY_VIEW: return arrow::binary();
    default: return type;
  }
}

std::unique_ptr<ValueBuilder> make_value_builder(const parquet::ColumnDescriptor& column,
                                                 const std::shared_ptr<arrow::DataType>& type) {
  using Id = arrow::Type;
  using parquet::Int32Type;
  using parquet::Int64Type;
  const auto make_if = [&]<typename Builder>(parquet::Type::type stored) {
    std::unique_ptr<ValueBuilder> builder;
    if (column.physical_type() == stored) builder = std::make_unique<Builder>(column, type);
    return builder;
  };
  const auto numbers = [&]<typename Physical, typename T>(Physical /*stored*/, T /*value*/) {
    return make_if.template operator()<NumberBuilder<Physical, T>>(Physical::type_num);
  };
  const int width = column.type_length();
  switch (type->storage_id()) {
    case Id::BOOL: return numbers(parquet::BooleanType(), bool{});
    case Id::INT8:
    case Id::UINT8: return numbers(Int32Type(), std::int8_t{});
    case Id::INT16:
    case Id::UINT16: return numbers(Int32Type(), std::int16_t{});
    case Id::INT32:
    case Id::UINT32:
    case Id::DATE32:
    case Id::TIME32: return numbers(Int32Type(), std::int32_t{});
    case Id::INT64:
    case Id::UINT64:
    case Id::TIME64:
    case Id::TIMESTAMP:
    case Id::DURATION: return numbers(Int64Type(), std::int64_t{});
    case Id::FLOAT: return numbers(parquet::FloatType(), float{});
    case Id::DOUBLE: return numbers(parquet::DoubleType(), double{});
    case Id::DECIMAL128:
      if (column.physical_type() == parquet::Type::INT32) return numbers(Int32Type(), __int128{});
      if (column.physical_type() == parquet::Type::INT64) return numbers(Int64Type(), __int128{});
      return width > 0 && width <= 16 ? numbers(parquet::FLBAType(), __int128{}) : nullptr;
    case Id::FIXED_SIZE_BINARY:
      if (width <= 0 || width != type->byte_width()) return nullptr;
      return make_if.operator()<FixedStringBuilder>(parquet::Type::FIXED_LEN_BYTE_ARRAY);
    case Id::STRING:
    case Id::BINARY:
      if (column.logical_type()->is_enum()) return nullptr;
      return make_if.operator()<StringBuilder>(parquet::Type::BYTE_ARRAY);
    default: return nullptr;
  }
}

}  // namespace skippr

#include "decode/columns/scalar_conversion.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/float16.h>

#include "base/time.h"
#include "decode/formats/arrow_layout.h"
#include "decode/formats/typed_values.h"
#include "decode/formats/uuid_text.h"
#include "decode/input/encoding.h"
#include "decode/values/numbers.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

using arrow::BufferVector;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using TypeId = arrow::Type;

BufferPtr new_buffer(std::int64_t bytes) {
  return check(arrow::AllocateBuffer(bytes), "allocate a column");
}

/// A range of `buffer`. It is copied if that is far larger, or may be its source's to reuse.
BufferPtr keep_bytes(const BufferPtr& buffer, std::int64_t first, std::int64_t count) {
  if (count == 0) return new_buffer(0);
  const bool is_ours = dynamic_cast<const arrow::ResizableBuffer*>(buffer.get()) != nullptr;
  if (is_ours && first == 0 && buffer->size() <= count + (count / 4)) return buffer;
  return check(buffer->CopySlice(first, count), "copy a column");
}

/// Values of a fixed width, which need not be aligned.
template <typename T, std::int64_t kStride = sizeof(T)>
class FixedValues {
 public:
  explicit FixedValues(const SourceScalars& source, std::int64_t skipped_bytes = 0)
      : data_(*source.array.data()),
        validity_(source.validity),
        bytes_(data_.GetValues<char>(1, (data_.offset * kStride) + skipped_bytes)) {}

  T operator[](std::int64_t row) const {
    T value;
    std::memcpy(&value, bytes_ + (row * kStride), sizeof value);
    return value;
  }

  /// Leaves out the nulls.
  std::int64_t count_if(auto test) const {
    std::int64_t count = 0;
    for (std::int64_t row = 0; row < data_.length; ++row) count += test((*this)[row]) ? 1 : 0;
    if (count == 0 || validity_.bits == nullptr) return count;
    for (std::int64_t row = 0; row < data_.length; ++row) {
      count -= !validity_.has(row) && test((*this)[row]) ? 1 : 0;
    }
    return count;
  }

  /// The bounds must have 0 between them.
  bool are_within(Int128 least, Int128 most) const {
    using Range = std::numeric_limits<T>;
    if (least <= Range::min() && most >= Range::max()) return true;
    const auto low = static_cast<T>(std::max<Int128>(least, Range::min()));
    const auto high = static_cast<T>(std::min<Int128>(most, Range::max()));
    return count_if([=](T value) { return value < low || value > high; }) == 0;
  }

  /// `convert` is given what the nulls hold, too.
  template <typename To>
  BufferVector map_to(auto convert) const {
    const std::int64_t length = data_.length;
    const BufferPtr buffer = new_buffer(length * std::int64_t{sizeof(To)});
    To* const out = buffer->mutable_data_as<To>();
    const FixedValues values = *this;  // No store can change a local.
    for (std::int64_t row = 0; row < length; ++row) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number.
      out[row] = static_cast<To>(convert(values[row]));
    }
    return {buffer};
  }

  template <typename To>
  BufferVector cast_to() const {
    if constexpr (std::is_same_v<To, T> && kStride == sizeof(T)) {
      return {keep_bytes(data_.buffers[1], data_.offset * kStride, data_.length * kStride)};
    } else {
      return map_to<To>([](T value) { return value; });
    }
  }

  /// None if one is out of range.
  template <typename To>
  BufferVector narrow_to() const {
    const bool fit = are_within(std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
    return fit ? cast_to<To>() : BufferVector();
  }

 private:
  const arrow::ArrayData& data_;
  const Validity& validity_;
  const char* bytes_;
};

constexpr Int128 ten_to_the(int exponent) {
  return exponent == 0 ? 1 : 10 * ten_to_the(exponent - 1);
}

/// For numbers that are `values` over 10 to the `scale`.
BufferVector convert_exact(const auto& values, int scale, Field& target, ValueNotes& notes) {
  constexpr std::int64_t kExactAsDouble = std::int64_t{1} << 53;
  const Type type = target.type;
  if (type.kind == Kind::kDecimal && type.scale >= scale) {
    const Int128 most = ten_to_the(type.precision - (type.scale - scale)) - 1;
    if (!values.are_within(-most, most)) return {};
    if (type.scale == scale) return values.template cast_to<Int128>();
    const auto factor = static_cast<unsigned __int128>(ten_to_the(type.scale - scale));
    return values.template map_to<Int128>([=](Int128 value) { return value * factor; });
  }
  if (scale != 0) return {};
  if (type.kind == Kind::kInt) return values.template narrow_to<std::int32_t>();
  if (type.kind == Kind::kDouble && values.are_within(-kExactAsDouble, kExactAsDouble)) {
    return values.template cast_to<double>();
  }
  if (type.kind != Kind::kLong) return {};
  const auto is_inexact = [](auto value) { return !fits_double(static_cast<std::int64_t>(value)); };
  if (!target.beyond_double && !values.are_within(-kExactAsDouble, kExactAsDouble) &&
      values.count_if(is_inexact) > 0) {
    notes.beyond_double.push_back(&target);
  }
  return values.template narrow_to<std::int64_t>();
}

/// Whether the upper half of each number only repeats its sign.
bool fit_128_bits(const SourceScalars& decimals) {
  const FixedValues<Int128, 32> low(decimals);
  const FixedValues<Int128, 32> high(decimals, sizeof(Int128));
  for (std::int64_t row = 0; row < decimals.array.length(); ++row) {
    if (high[row] != (low[row] < 0 ? -1 : 0) && decimals.validity.has(row)) return false;
  }
  return true;
}

BufferVector convert_reals(const SourceScalars& source, Kind kind) {
  const auto from_half = [](std::uint16_t bits) {
    return arrow::util::Float16::FromBits(bits).ToFloat();
  };
  const TypeId::type id = source.array.type_id();
  if (kind == Kind::kFloat && id == TypeId::HALF_FLOAT) {
    return FixedValues<std::uint16_t>(source).map_to<float>(from_half);
  }
  if (kind == Kind::kFloat && id == TypeId::FLOAT)
    return FixedValues<float>(source).cast_to<float>();
  if (kind != Kind::kDouble || id == TypeId::HALF_FLOAT) return {};
  return id == TypeId::FLOAT ? FixedValues<float>(source).cast_to<double>()
                             : FixedValues<double>(source).cast_to<double>();
}

BufferVector convert_numbers(const SourceScalars& source, Field& target, ValueNotes& notes) {
  const arrow::DataType& type = *source.array.type();
  if (arrow::is_floating(type.id())) return convert_reals(source, target.type.kind);
  int scale = 0;
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    scale = decimal.scale();
    if (decimal_or_text(decimal.precision(), scale).kind != Kind::kDecimal) return {};
  } else if (type.id() == TypeId::DURATION) {
    if (!target.in_seconds || target.type.kind != Kind::kDecimal) return {};
    scale = 3 * static_cast<const arrow::DurationType&>(type).unit();
  }
  const auto exact = [&](const auto& values) {
    return convert_exact(values, scale, target, notes);
  };
  switch (type.id()) {
    case TypeId::INT8: return exact(FixedValues<std::int8_t>(source));
    case TypeId::INT16: return exact(FixedValues<std::int16_t>(source));
    case TypeId::INT32:
    case TypeId::DECIMAL32: return exact(FixedValues<std::int32_t>(source));
    case TypeId::INT64:
    case TypeId::DURATION:
    case TypeId::DECIMAL64: return exact(FixedValues<std::int64_t>(source));
    case TypeId::UINT8: return exact(FixedValues<std::uint8_t>(source));
    case TypeId::UINT16: return exact(FixedValues<std::uint16_t>(source));
    case TypeId::UINT32: return exact(FixedValues<std::uint32_t>(source));
    case TypeId::UINT64: return exact(FixedValues<std::uint64_t>(source));
    case TypeId::DECIMAL128: return exact(FixedValues<Int128>(source));
    case TypeId::DECIMAL256:
      return fit_128_bits(source) ? exact(FixedValues<Int128, 32>(source)) : BufferVector();
    default: return {};
  }
}

template <typename T>
BufferVector to_micros(const SourceScalars& source, arrow::TimeUnit::type unit, ValueNotes& notes) {
  const FixedValues<T> ticks(source);
  if (unit == arrow::TimeUnit::MICRO) return ticks.template cast_to<std::int64_t>();
  if (unit == arrow::TimeUnit::NANO) {
    notes.cut_times += ticks.count_if([](T nanos) { return nanos % 1000 != 0; });
    return ticks.template map_to<std::int64_t>([](T nanos) { return floor_divide(nanos, 1000); });
  }
  const std::uint64_t factor = unit == arrow::TimeUnit::SECOND ? kMicrosPerSecond : 1000;
  const Int128 most = std::numeric_limits<std::int64_t>::max() / factor;
  if (!ticks.are_within(-most, most)) return {};
  return ticks.template map_to<std::int64_t>([=](std::int64_t tick) { return tick * factor; });
}

BufferVector convert_dates(const SourceScalars& source) {
  constexpr std::int64_t kMillisPerDay = kMicrosPerDay / 1000;
  constexpr Int128 kMost = Int128{kMillisPerDay} * std::numeric_limits<std::int32_t>::max();
  if (source.array.type_id() == TypeId::DATE32) {
    return FixedValues<std::int32_t>(source).cast_to<std::int32_t>();
  }
  if (source.array.type_id() != TypeId::DATE64) return {};
  const FixedValues<std::int64_t> millis(source);
  if (!millis.are_within(-kMost, kMost)) return {};
  return millis.map_to<std::int32_t>(
      [](std::int64_t time) { return floor_divide(time, kMillisPerDay); });
}

BufferVector convert_times(const SourceScalars& source, Kind kind, ValueNotes& notes) {
  const arrow::DataType& type = *source.array.type();
  if (kind == Kind::kTime && arrow::is_time(type.id())) {
    const auto unit = static_cast<const arrow::TimeType&>(type).unit();
    return type.id() == TypeId::TIME32 ? to_micros<std::int32_t>(source, unit, notes)
                                       : to_micros<std::int64_t>(source, unit, notes);
  }
  if (kind == Kind::kTime || type.id() != TypeId::TIMESTAMP) return {};
  const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
  const Kind own = timestamp.timezone().empty() ? Kind::kTimestamp : Kind::kTimestampTz;
  if (own != kind && !(source.is_retyped && kind == Kind::kTimestamp)) return {};
  return to_micros<std::int64_t>(source, timestamp.unit(), notes);
}

/// The offsets and the bytes of `texts`.
BufferVector lay_out_texts(std::span<const std::string_view> texts) {
  std::int64_t size = 0;
  for (const std::string_view text : texts) size += std::ssize(text);
  if (size > std::numeric_limits<std::int32_t>::max()) return {};
  BufferVector buffers = {new_buffer((std::ssize(texts) + 1) * 4), new_buffer(size)};
  auto* offset = buffers[0]->mutable_data_as<std::int32_t>();
  char* const bytes = buffers[1]->mutable_data_as<char>();
  std::int32_t end = *offset = 0;
  for (const std::string_view text : texts) {
    *++offset = end += static_cast<std::int32_t>(text.copy(bytes + end, text.size()));
  }
  return buffers;
}

/// `values` is the source's array or its dictionary.
template <typename Array>
BufferVector gather_texts(const SourceScalars& source, const arrow::Array& values) {
  std::vector<std::string_view> texts(source.array.length());
  const bool is_encoded = &values != &source.array;
  for (std::int64_t row = 0; row < std::ssize(texts); ++row) {
    if (!source.validity.has(row)) continue;
    texts[row] = as<Array>(values).GetView(is_encoded ? value_index(source.array, row) : row);
  }
  return lay_out_texts(texts);
}

BufferVector keep_texts(const arrow::BinaryArray& texts) {
  const std::int32_t first = texts.value_offset(0);
  const std::int64_t count = texts.length() + 1;
  const BufferPtr bytes = keep_bytes(texts.value_data(), first, texts.total_values_length());
  if (first == 0) return {keep_bytes(texts.value_offsets(), texts.offset() * 4, count * 4), bytes};
  const BufferPtr offsets = new_buffer(count * 4);
  std::ranges::transform(std::span(texts.raw_value_offsets(), count),
                         offsets->mutable_data_as<std::int32_t>(),
                         [=](std::int32_t offset) { return offset - first; });
  return {offsets, bytes};
}

/// Parts of sound text are sound if none begins inside a character.
bool are_utf8(const BufferVector& texts, std::int64_t count) {
  const std::span starts(texts[0]->data_as<std::int32_t>(), count + 1);
  const std::string_view all(texts[1]->data_as<char>(), starts.back());
  return is_ascii(all) || (is_utf8(all) && std::ranges::none_of(starts, [&](std::size_t start) {
                             return start < all.size() && (all[start] & 0xC0) == 0x80;
                           }));
}

BufferVector spell_uuids(const SourceScalars& source) {
  if (source.array.type_id() != TypeId::FIXED_SIZE_BINARY) return {};
  std::vector<std::array<char, kUuidTextBytes>> spelt(source.array.length());
  std::vector<std::string_view> texts(spelt.size());
  for (std::int64_t row = 0; row < std::ssize(texts); ++row) {
    if (!source.validity.has(row)) continue;
    spell_uuid(as<arrow::FixedSizeBinaryArray>(source.array).GetView(row), spelt[row].data());
    texts[row] = std::string_view(spelt[row]);
  }
  return lay_out_texts(texts);
}

BufferVector convert_texts(const SourceScalars& source, Kind kind) {
  if (source.extension == "arrow.uuid") {
    return kind == Kind::kString ? spell_uuids(source) : BufferVector();
  }
  const auto dictionary = encoded_values(source.array);
  const arrow::Array& values = dictionary ? *dictionary : source.array;
  const TypeId::type id = values.type_id();
  const bool is_text = arrow::is_string(id) || id == TypeId::STRING_VIEW;
  Kind own = is_text ? Kind::kString : Kind::kBinary;
  if (source.extension == "arrow.json") own = Kind::kJson;
  const bool is_older = source.is_retyped && own == Kind::kString && kind == Kind::kBinary;
  if (own != kind && !is_older) return {};

  BufferVector texts;
  if (arrow::is_binary_like(id)) {
    texts = dictionary ? gather_texts<arrow::BinaryArray>(source, values)
                       : keep_texts(as<arrow::BinaryArray>(values));
  } else if (arrow::is_large_binary_like(id)) {
    texts = gather_texts<arrow::LargeBinaryArray>(source, values);
  } else if (arrow::is_binary_view_like(id)) {
    texts = gather_texts<arrow::BinaryViewArray>(source, values);
  } else if (id == TypeId::FIXED_SIZE_BINARY) {
    texts = gather_texts<arrow::FixedSizeBinaryArray>(source, values);
  }
  const bool are_sound =
      texts.empty() || own == Kind::kBinary || are_utf8(texts, source.array.length());
  return are_sound ? texts : BufferVector();
}

BufferVector convert_booleans(const arrow::ArrayData& data) {
  if (data.type->id() != TypeId::BOOL) return {};
  return {check(arrow::internal::CopyBitmap(arrow::default_memory_pool(), data.buffers[1]->data(),
                                            data.offset, data.length),
                "copy a column")};
}

}  // namespace

BufferVector convert_scalars(const SourceScalars& source, Field& target, ValueNotes& notes) {
  const Kind kind = target.known_type().kind;
  if (source.extension == "arrow.bool8") return {};
  if (kind == Kind::kBoolean) return convert_booleans(*source.array.data());
  if (is_number(kind)) return convert_numbers(source, target, notes);
  if (kind == Kind::kDate) return convert_dates(source);
  if (is_temporal(kind)) return convert_times(source, kind, notes);
  return convert_texts(source, kind);
}

}  // namespace skippr

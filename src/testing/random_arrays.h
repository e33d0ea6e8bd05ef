#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <arrow/api.h>
#include <fmt/format.h>

namespace skippr::testing {

/// Makes arrays from raw buffers, so that nulls hide values and elements, as Arrow allows.
class RandomArrays {
 public:
  using Type = std::shared_ptr<arrow::DataType>;

  explicit RandomArrays(unsigned seed) : random_(seed) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  std::shared_ptr<arrow::Field> any_field(const std::string& name, int depth) {
    const std::vector<Type> leaves = {arrow::boolean(),
                                      arrow::int32(),
                                      arrow::int64(),
                                      arrow::float32(),
                                      arrow::float64(),
                                      arrow::date32(),
                                      arrow::decimal128(9, 2),
                                      arrow::time64(arrow::TimeUnit::MICRO),
                                      arrow::decimal128(18, 0),
                                      arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                                      arrow::decimal128(25, 5),
                                      arrow::utf8(),
                                      arrow::decimal128(38, 9),
                                      arrow::binary(),
                                      arrow::utf8(),
                                      arrow::fixed_size_binary(5)};
    Type type = leaves[below(std::ssize(leaves))];
    switch (depth > 0 ? below(6) : 6) {
      case 0: type = arrow::list(any_field("element", depth - 1)); break;
      case 1: type = arrow::struct_({any_field("a", depth - 1), any_field("b", depth - 1)}); break;
      case 2: type = arrow::map(arrow::utf8(), any_field("value", depth - 1)); break;
      default: break;
    }
    return arrow::field(name, type, /*nullable=*/below(4) > 0);
  }

  std::shared_ptr<arrow::ArrayData> any_data(const arrow::Field& of, std::int64_t length) {
    const Type& type = of.type();
    const std::int64_t offset = below(10);
    const std::int64_t slots = offset + length;
    const auto validity = of.nullable() && below(3) > 0 ? bits(slots, below(11)) : nullptr;
    const auto data =
        arrow::ArrayData::Make(type, length, {validity}, arrow::kUnknownNullCount, offset);
    if (type->id() == arrow::Type::STRUCT) {
      for (const auto& member : type->fields())
        data->child_data.push_back(any_data(*member, slots));
    } else if (type->num_fields() == 1) {
      std::vector<std::int32_t> offsets = {static_cast<std::int32_t>(below(3))};
      while (std::ssize(offsets) <= slots) offsets.push_back(offsets.back() + below(3));
      data->child_data = {any_data(*type->field(0), offsets.back())};
      data->buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
    } else if (type->id() == arrow::Type::BOOL) {
      data->buffers.push_back(bits(slots, below(11)));
    } else {
      fill(*data, numbers(slots));
    }
    return data;
  }

 private:
  /// Runs, few values, many, and few that turn into too many for a dictionary.
  std::vector<std::int64_t> numbers(std::int64_t count) {
    const std::int64_t kinds = std::int64_t{1} << below(30);
    const std::int64_t longest_run = below(3) == 0 ? 40 : 1;
    const std::int64_t turn = below(3) == 0 ? count / 3 : count;
    std::vector<std::int64_t> values;
    while (std::ssize(values) < count) {
      const std::int64_t range = std::ssize(values) < turn ? kinds : 1 << 29;
      values.insert(values.end(), 1 + below(longest_run), below(range) - (range / 2));
    }
    return values;
  }

  std::shared_ptr<arrow::Buffer> bits(std::int64_t count, std::int64_t tenths_set) {
    std::vector<std::uint8_t> bytes((count / 8) + 1);
    for (std::int64_t bit = 0; bit < count; ++bit) {
      arrow::bit_util::SetBitTo(bytes.data(), bit, below(10) < tenths_set);
    }
    return arrow::Buffer::FromVector(std::move(bytes));
  }

  static double real(std::int64_t number) {
    constexpr std::array kOdd = {0.0, -0.0, std::numeric_limits<double>::quiet_NaN(),
                                 std::numeric_limits<double>::infinity()};
    return number >= 0 && number < 4 ? kOdd[number] : static_cast<double>(number) / 7;
  }

  static void fill(arrow::ArrayData& data, const std::vector<std::int64_t>& numbers) {
    std::string bytes;
    std::vector<std::int32_t> offsets = {0};
    const auto put = [&](auto value) {
      bytes.append(reinterpret_cast<const char*>(&value), data.type->byte_width());
    };
    for (const std::int64_t number : numbers) {
      if (data.type->byte_width() < 0) {
        if (number != 0) bytes += fmt::format("{}{:x}", number % 3 == 0 ? "é" : "", number);
        offsets.push_back(static_cast<std::int32_t>(bytes.size()));
      } else if (data.type->id() == arrow::Type::FLOAT) {
        put(static_cast<float>(real(number)));
      } else if (data.type->id() == arrow::Type::DOUBLE) {
        put(real(number));
      } else {
        const auto* decimal = dynamic_cast<const arrow::DecimalType*>(data.type.get());
        const bool is_wide = decimal != nullptr && decimal->precision() > 18;
        put(static_cast<__int128>(number) * (is_wide ? std::int64_t{1} << 50 : 1));
      }
    }
    if (data.type->byte_width() < 0) data.buffers.push_back(arrow::Buffer::FromVector(offsets));
    data.buffers.push_back(arrow::Buffer::FromString(std::move(bytes)));
  }

  std::mt19937_64 random_;
};

}  // namespace skippr::testing

#include "iceberg/bounds.h"

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <vector>

#include <utf8proc.h>

namespace skippr::iceberg {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kBoundLength = 16;
constexpr std::int32_t kLastBeforeSurrogates = 0xd7ff;
constexpr std::int32_t kFirstAfterSurrogates = 0xe000;
constexpr std::int32_t kLastCodePoint = 0x10ffff;

template <typename T>
bool number_less(std::string_view a, std::string_view b) {
  const auto load = [](std::string_view bytes) {
    std::array<char, sizeof(T)> copy{};
    bytes.copy(copy.data(), copy.size());
    return std::bit_cast<T>(copy);
  };
  return std::is_lt(std::strong_order(load(a), load(b)));
}

/// Both are big-endian two's complement in the fewest bytes.
bool decimal_less(std::string_view a, std::string_view b) {
  const auto signed_length = [](std::string_view bytes) {
    return (bytes.front() & 0x80) != 0 ? -std::ssize(bytes) : std::ssize(bytes);
  };
  return signed_length(a) != signed_length(b) ? signed_length(a) < signed_length(b) : a < b;
}

/// The code points that a bound has room for.
struct Prefix {
  std::vector<std::int32_t> code_points;
  std::size_t bytes = 0;
};

std::optional<Prefix> prefix_of(std::string_view text) {
  Prefix prefix;
  while (prefix.bytes < text.size() && prefix.code_points.size() < kBoundLength) {
    const std::string_view rest = text.substr(prefix.bytes);
    std::int32_t code_point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                       std::ssize(rest), &code_point);
    if (size < 0) return std::nullopt;
    prefix.code_points.push_back(code_point);
    prefix.bytes += size;
  }
  return prefix;
}

std::optional<std::string> string_upper_bound(std::string_view text) {
  std::optional<Prefix> prefix = prefix_of(text);
  if (!prefix) return std::nullopt;
  if (prefix->bytes == text.size()) return std::string(text);

  std::vector<std::int32_t>& kept = prefix->code_points;
  while (!kept.empty() && kept.back() == kLastCodePoint) kept.pop_back();
  if (kept.empty()) return std::nullopt;
  kept.back() = kept.back() == kLastBeforeSurrogates ? kFirstAfterSurrogates : kept.back() + 1;

  std::string bound;
  for (const std::int32_t code_point : kept) {
    std::array<std::uint8_t, 4> bytes{};
    const auto size = utf8proc_encode_char(code_point, bytes.data());
    bound.append(bytes.begin(), bytes.begin() + size);
  }
  return bound;
}

std::optional<std::string> binary_upper_bound(std::string_view bytes) {
  if (bytes.size() <= kBoundLength) return std::string(bytes);
  const std::size_t last = bytes.find_last_not_of('\xff', kBoundLength - 1);
  if (last == std::string_view::npos) return std::nullopt;
  std::string bound(bytes.substr(0, last + 1));
  ++bound.back();
  return bound;
}

}  // namespace

bool value_less(TypeId type, std::string_view a, std::string_view b) {
  switch (type) {
    case TypeId::kInt:
    case TypeId::kDate: return number_less<std::int32_t>(a, b);
    case TypeId::kLong:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz: return number_less<std::int64_t>(a, b);
    case TypeId::kFloat: return number_less<float>(a, b);
    case TypeId::kDouble: return number_less<double>(a, b);
    case TypeId::kDecimal: return decimal_less(a, b);
    default: return a < b;  // Compares bytes as unsigned.
  }
}

std::string shortest_decimal(std::string_view bytes) {
  while (bytes.size() > 1 && bytes[0] == ((bytes[1] & 0x80) != 0 ? '\xff' : '\0')) {
    bytes.remove_prefix(1);
  }
  return std::string(bytes);
}

std::optional<std::string> lower_bound_for(TypeId type, std::string_view value) {
  if (type == TypeId::kString) {
    return prefix_of(value).transform(
        [&](const Prefix& prefix) { return std::string(value.substr(0, prefix.bytes)); });
  }
  return std::string(type == TypeId::kBinary ? value.substr(0, kBoundLength) : value);
}

std::optional<std::string> upper_bound_for(TypeId type, std::string_view value) {
  switch (type) {
    case TypeId::kString: return string_upper_bound(value);
    case TypeId::kBinary: return binary_upper_bound(value);
    default: return std::string(value);
  }
}

}  // namespace skippr::iceberg

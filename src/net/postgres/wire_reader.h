#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace skippr::postgres {

/// Postgres counts from the year 2000, which began this many days after 1970.
inline constexpr std::int32_t kEpochDays = 10'957;

/// Takes apart a message in one of Postgres's binary formats. Throws kSource past its end.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::size_t left() const { return rest_.size(); }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) [[unlikely]] {
      throw Error(ErrorKind::kSource, "a message from Postgres is cut short",
                  "Connect to the server itself, not through a proxy or a pooler.");
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  char letter() { return bytes(1).front(); }

  template <typename Integer>
  Integer number() {
    static_assert(std::endian::native == std::endian::little);
    std::array<char, sizeof(Integer)> digits{};
    bytes(digits.size()).copy(digits.data(), digits.size());
    return std::byteswap(std::bit_cast<Integer>(digits));
  }

  /// Text that ends in a zero byte.
  std::string_view name() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

  /// A value that follows its length, as in COPY. Nothing for a null.
  std::optional<std::string_view> field() {
    const auto length = number<std::int32_t>();
    return length < 0 ? std::nullopt : std::optional(bytes(length));
  }

 private:
  std::string_view rest_;
};

}  // namespace skippr::postgres

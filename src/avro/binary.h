// Avro's binary encoding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "avro/schema.h"
#include "io/byte_stream.h"

namespace skippr::avro {

void write_long(std::string& out, std::int64_t value);
void write_bytes(std::string& out, std::string_view bytes);

/// Reads from bytes or a stream that outlive it. Whatever they hold, it returns or throws kSource.
/// Bytes that it gives from a stream last until its next call.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes), fetched_(std::ssize(bytes)) {}

  /// It refuses a single value of more than `max_bytes`.
  Reader(ByteStream& stream, std::size_t max_bytes) : stream_(&stream), max_bytes_(max_bytes) {}

  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  bool at_end() { return rest_.empty() && !fetch(1); }

  /// The count of bytes read.
  std::int64_t position() const { return fetched_ - std::ssize(rest_); }

  std::string_view read_fixed(std::int64_t size) {
    if (static_cast<std::uint64_t>(size) > rest_.size()) [[unlikely]] {
      require(size);
    }
    const std::string_view bytes(rest_.begin(), rest_.begin() + size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::int64_t read_long() {
    std::uint64_t zigzag = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(read_fixed(1).front());
      zigzag |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
    }
    throw_endless_number();
  }

  /// T is float or double.
  template <typename T>
  T read_real() {
    T value;
    std::memcpy(&value, &read_fixed(sizeof value).front(), sizeof value);
    return value;
  }

  bool read_boolean() { return read_fixed(1).front() != 0; }
  std::int32_t read_int();
  std::string_view read_bytes() { return read_fixed(read_long()); }

  /// The value of a bytes, a string or a fixed, or the symbol of an enum.
  std::string_view read_bytes(const Type& type);

  /// The index of the branch of a union whose value follows.
  std::size_t read_branch(const Type& type) {
    return read_index(type.members.size(), "union has no branch");
  }

  /// Calls `read_item` for each item of an array or entry of a map. Items may take no bytes, so it
  /// is for the caller to bound their number.
  void read_items(const auto& read_item) {
    while (const std::int64_t count = read_long()) {
      if (count < 0) read_long();  // A negated count is followed by the block's size in bytes.
      const std::int64_t step = count < 0 ? -1 : 1;
      for (std::int64_t i = 0; i != count; i += step) read_item();
    }
  }

 private:
  std::size_t read_index(std::size_t count, std::string_view fault);
  [[noreturn]] static void throw_endless_number();

  /// False if the input ends before `rest_` has `size` bytes.
  bool fetch(std::size_t size);
  void require(std::int64_t size);

  std::string_view rest_;
  std::int64_t fetched_ = 0;
  ByteStream* stream_ = nullptr;
  std::size_t max_bytes_ = SIZE_MAX;
  /// With a stream, `rest_` is the end of this.
  std::string window_;
};

}  // namespace skippr::avro

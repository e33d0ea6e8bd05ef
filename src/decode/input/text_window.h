#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <arrow/type_fwd.h>

#include "base/checksum.h"
#include "decode/failure.h"
#include "io/byte_stream.h"

namespace skippr {

/// What detection looks at. It does not follow the chunk size, so neither do its results.
inline constexpr std::size_t kTextHeadBytes = 256 << 10;

/// The next part of a text, and an account of what has gone before.
class TextWindow {
 public:
  /// `stream` begins at `offset`, after that many `lines`.
  TextWindow(std::unique_ptr<ByteStream> stream, const Limits& limits, std::int64_t offset = 0,
             std::int64_t lines = 0);

  /// The next `size` bytes, or fewer at the end. If it must read, it reads `spare` bytes more.
  std::string_view fill(std::size_t size, std::size_t spare = 0);

  /// The same for kTextHeadBytes at the start, from which it learns how lines end.
  std::string_view fill_head();

  /// Moves past bytes that fill() has given.
  void consume(std::size_t size);

  /// The next size to try for a record that does not end within `size` bytes. Throws kSource past
  /// the limit.
  std::size_t grow(std::size_t size) const;

  /// Keeps what fill() gave last alive, with kTextPadding after it.
  std::shared_ptr<const void> storage() const { return buffer_; }

  std::int64_t offset() const { return consumed_.offset; }
  std::int64_t lines() const { return consumed_.lines; }
  const Checksum& checksum() const { return *consumed_.checksum; }
  char last_consumed() const { return last_consumed_; }
  char line_end() const { return line_end_; }
  /// Call it before fill().
  void set_line_end(char line_end) { line_end_ = line_end; }

 private:
  /// Of the text up to some place.
  struct Account {
    std::int64_t offset = 0;
    std::int64_t lines = 0;
    std::unique_ptr<Checksum> checksum = std::make_unique<Checksum>();

    void add(std::string_view text, char line_end);
  };

  std::size_t read_into(char* buffer, std::size_t filled, std::size_t room, std::size_t sure);

  std::unique_ptr<ByteStream> stream_;
  Limits limits_;
  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view unread_;
  bool ended_ = false;
  Account consumed_;
  /// Goes on from there, over text that is likely to be consumed next.
  std::optional<Account> ahead_;
  char last_consumed_ = '\n';
  char line_end_ = '\n';
};

}  // namespace skippr

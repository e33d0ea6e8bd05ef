#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <arrow/io/type_fwd.h>

namespace skippr {

/// Bytes read once, from start to end. Faults in the content throw kSource.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Reads `size` bytes, or fewer only at the end.
  std::size_t read(char* out, std::size_t size);

  /// The next `size` bytes, or fewer at the end, left for read() to give again.
  std::string_view peek(std::size_t size);

  /// Drops bytes that peek() has shown.
  void skip(std::size_t size) { peeked_.erase(0, size); }

 protected:
  /// Reads at least one byte, unless the stream has ended.
  virtual std::size_t produce(char* out, std::size_t size) = 0;

 private:
  std::size_t produce_fully(char* out, std::size_t size);

  std::string peeked_;
  bool ended_ = false;
};

/// Reads `file` from its start, and keeps `position` at the count of bytes read.
std::unique_ptr<ByteStream> stream_file(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                        std::int64_t& position);

/// The same for the bytes from `begin` up to `end`.
std::unique_ptr<ByteStream> stream_range(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                         std::int64_t begin, std::int64_t end,
                                         std::int64_t& position);

/// `bytes` must outlive the stream.
std::unique_ptr<ByteStream> stream_bytes(std::string_view bytes);

/// The first `size` bytes of `input`.
std::unique_ptr<ByteStream> stream_prefix(std::unique_ptr<ByteStream> input, std::size_t size);

/// `input`, which throws kInterrupted once a stop is requested.
std::unique_ptr<ByteStream> stream_until_stopped(std::unique_ptr<ByteStream> input,
                                                 std::stop_token stop);

}  // namespace skippr

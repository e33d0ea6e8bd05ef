#include "iceberg/compression.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <zlib.h>

#include "iceberg/stored_file.h"

namespace skippr::iceberg {
namespace {

using arrow::util::Codec;
using arrow::util::GZipFormat;

constexpr std::int64_t kMaxContentBytes = 256 << 20;
constexpr std::int64_t kFirstGuessBytes = 4 << 10;

/// Arrow reports bad compressed data as failed I/O, which check() would call retryable.
template <typename T>
T value_of(arrow::Result<T> result) {
  if (!result.ok()) throw_damaged("bad compressed data: {}", result.status().message());
  return std::move(result).ValueUnsafe();
}

const std::uint8_t* input(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::uint8_t* output(std::string& bytes) { return reinterpret_cast<std::uint8_t*>(bytes.data()); }

std::unique_ptr<Codec> zlib_codec(GZipFormat format) {
  arrow::util::GZipCodecOptions options;
  options.gzip_format = format;
  options.compression_level = Z_BEST_SPEED;
  return value_of(Codec::Create(arrow::Compression::GZIP, options));
}

std::string decompress_stream(Codec& codec, std::string_view bytes) {
  const auto decompressor = value_of(codec.MakeDecompressor());
  std::string content;
  std::int64_t size = 0;
  while (!decompressor->IsFinished()) {
    if (size == std::ssize(content)) {
      if (size >= kMaxContentBytes) throw_damaged("compressed data expands too far");
      content.resize(std::max(kFirstGuessBytes, 2 * size));
    }
    const auto step = value_of(decompressor->Decompress(
        std::ssize(bytes), input(bytes), std::ssize(content) - size, output(content) + size));
    if (step.bytes_read == 0 && step.bytes_written == 0 && !decompressor->IsFinished()) {
      throw_damaged("compressed data is cut short");
    }
    bytes.remove_prefix(step.bytes_read);
    size += step.bytes_written;
  }
  content.resize(size);
  return content;
}

/// The size of the content, which a Snappy block starts with as a varint.
std::int64_t snappy_content_size(std::string_view block) {
  std::int64_t size = 0;
  int shift = 0;
  for (const char byte : block.substr(0, 5)) {
    size |= static_cast<std::int64_t>(byte & 0x7f) << shift;
    if ((byte & 0x80) == 0 && size <= kMaxContentBytes) return size;
    shift += 7;
  }
  throw_damaged("a Snappy block has an impossible size");
}

}  // namespace

std::string deflate_raw(std::string_view bytes) {
  const auto codec = zlib_codec(GZipFormat::DEFLATE);
  std::string deflated(codec->MaxCompressedLen(std::ssize(bytes), input(bytes)), '\0');
  deflated.resize(value_of(
      codec->Compress(std::ssize(bytes), input(bytes), std::ssize(deflated), output(deflated))));
  return deflated;
}

std::string inflate_raw(std::string_view bytes) {
  return decompress_stream(*zlib_codec(GZipFormat::DEFLATE), bytes);
}

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gunzip(std::string_view bytes) {
  return decompress_stream(*zlib_codec(GZipFormat::GZIP), bytes);
}

std::string unzstd(std::string_view bytes) {
  return decompress_stream(*value_of(Codec::Create(arrow::Compression::ZSTD)), bytes);
}

std::string unsnappy_checked(std::string_view bytes) {
  std::uint32_t big_endian_crc = 0;
  if (bytes.size() < sizeof big_endian_crc) throw_damaged("compressed data is cut short");
  const std::string_view block = bytes.substr(0, bytes.size() - sizeof big_endian_crc);
  std::memcpy(&big_endian_crc, input(bytes) + block.size(), sizeof big_endian_crc);

  std::string content(snappy_content_size(block), '\0');
  const auto codec = value_of(Codec::Create(arrow::Compression::SNAPPY));
  value_of(
      codec->Decompress(std::ssize(block), input(block), std::ssize(content), output(content)));
  if (crc32_z(0, input(content), content.size()) != std::byteswap(big_endian_crc)) {
    throw_damaged("a Snappy block fails its checksum");
  }
  return content;
}

}  // namespace skippr::iceberg

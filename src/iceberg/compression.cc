#include "iceberg/compression.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include <arrow/util/compression.h>
#include <zlib.h>

#include "iceberg/stored_file.h"
#include "io/arrow_status.h"
#include "io/compression.h"

namespace skippr::iceberg {
namespace {

constexpr std::size_t kMaxContentBytes = 256 << 20;

const std::uint8_t* input(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

/// What is bad input to a source is damaged state here.
std::string stored_content(const std::invocable auto& unpack) {
  std::optional<std::string> content;
  try {
    content = unpack();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    throw_damaged("{}", error.message());
  }
  if (!content) throw_damaged("compressed data expands too far");
  return *std::move(content);
}

std::string stored_content(std::string_view bytes, Compression compression) {
  return stored_content([&] { return decompress(bytes, compression, kMaxContentBytes); });
}

}  // namespace

std::string deflate_raw(std::string_view bytes) {
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  options.compression_level = Z_BEST_SPEED;
  const auto codec =
      check(arrow::util::Codec::Create(arrow::Compression::GZIP, options), "compress");
  std::string deflated(codec->MaxCompressedLen(std::ssize(bytes), input(bytes)), '\0');
  deflated.resize(check(codec->Compress(std::ssize(bytes), input(bytes), std::ssize(deflated),
                                        reinterpret_cast<std::uint8_t*>(deflated.data())),
                        "compress"));
  return deflated;
}

std::string inflate_raw(std::string_view bytes) {
  return stored_content(bytes, Compression::kRawDeflate);
}

bool is_gzip(std::string_view bytes) { return detect_compression(bytes) == Compression::kGzip; }

std::string gunzip(std::string_view bytes) { return stored_content(bytes, Compression::kGzip); }

std::string unzstd(std::string_view bytes) { return stored_content(bytes, Compression::kZstd); }

std::string unsnappy_checked(std::string_view bytes) {
  std::uint32_t big_endian_crc = 0;
  if (bytes.size() < sizeof big_endian_crc) throw_damaged("the snappy data is truncated");
  const std::string_view block = bytes.substr(0, bytes.size() - sizeof big_endian_crc);
  std::memcpy(&big_endian_crc, input(bytes) + block.size(), sizeof big_endian_crc);

  std::string content = stored_content([&] { return decompress_snappy(block, kMaxContentBytes); });
  if (crc32_z(0, input(content), content.size()) != std::byteswap(big_endian_crc)) {
    throw_damaged("a Snappy block fails its checksum");
  }
  return content;
}

}  // namespace skippr::iceberg

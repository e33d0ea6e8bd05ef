#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_stream.h"

namespace skippr {

enum class Compression : std::uint8_t {
  kGzip,
  kZstd,
  kBzip2,
  kXz,
  kLz4,           ///< The frame format.
  kSnappy,        ///< The framing format.
  kZlib,          ///< Hadoop's `.deflate`.
  kHadoopLz4,     ///< Bare blocks with their sizes in front, and no checksum.
  kHadoopSnappy,  ///< Likewise.
  kRawDeflate,    ///< No header and no checksum. Whatever follows its last block is ignored.
};

/// Bytes of a file that detect_compression() needs.
inline constexpr std::size_t kCompressionMagicBytes = 16;

/// The compression whose magic number `head` starts with, if any. Hadoop's have none, so they take
/// a `file_name` with their extension, and a head that fits.
std::optional<Compression> detect_compression(std::string_view head,
                                              std::string_view file_name = {});

/// "a.csv" for "a.csv.gz" or "a.csv.XZ". Any other name stays as it is.
std::string_view without_compression_extension(std::string_view file_name);

/// `input`, decompressed if detect_compression() says so.
std::unique_ptr<ByteStream> open_decompressed(std::unique_ptr<ByteStream> input,
                                              std::string_view file_name);

/// The content of every member of a compressed stream. Damage throws kSource, and may show only at
/// the very end, so nothing that was read can be trusted before that.
std::unique_ptr<ByteStream> decompress(std::unique_ptr<ByteStream> input, Compression compression);

/// The same in memory. Nothing if the content is larger than `max_bytes`.
std::optional<std::string> decompress(std::string_view input, Compression compression,
                                      std::size_t max_bytes);

/// The same for one Snappy block, which has no streaming form.
std::optional<std::string> decompress_snappy(std::string_view block, std::size_t max_bytes);

/// Compresses to kRawDeflate, as fast as can be.
std::string deflate_raw(std::string_view bytes);

}  // namespace skippr

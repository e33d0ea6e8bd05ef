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
  kRawDeflate,  ///< No header and no checksum. Whatever follows its last block is ignored.
};

/// Bytes of a file that detect_compression() needs.
inline constexpr std::size_t kCompressionMagicBytes = 10;

/// The compression whose magic number `head` starts with, if any.
std::optional<Compression> detect_compression(std::string_view head);

/// The content of every member of a compressed stream. Damage throws kSource, and may show only at
/// the very end, so nothing that was read can be trusted before that.
std::unique_ptr<ByteStream> decompress(std::unique_ptr<ByteStream> input, Compression compression);

/// The same in memory. Nothing if the content is larger than `max_bytes`.
std::optional<std::string> decompress(std::string_view input, Compression compression,
                                      std::size_t max_bytes);

/// The same for one Snappy block, which has no streaming form.
std::optional<std::string> decompress_snappy(std::string_view block, std::size_t max_bytes);

}  // namespace skippr

#pragma once

#include <memory>
#include <string_view>

#include "decode/input/byte_stream.h"

namespace skippr {

/// Bytes of a file that is_compressed() needs.
inline constexpr std::size_t kCompressionMagicBytes = 10;

/// Whether a file that starts with `head` is gzip, zstd or bzip2.
bool is_compressed(std::string_view head);

/// The content of every member of a compressed stream. Damage may show only at the very end, so
/// nothing that was read can be trusted before that.
std::unique_ptr<ByteStream> decompress(std::unique_ptr<ByteStream> input);

}  // namespace skippr

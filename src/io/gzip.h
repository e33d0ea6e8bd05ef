#pragma once

#include <memory>
#include <string_view>

#include <arrow/util/compression.h>

namespace skippr {

inline constexpr std::string_view kGzipMagic = "\x1f\x8b";

/// Inflates and checks one member, and the next after Reset(). It uses ISA-L, which is far faster
/// than the zlib behind Arrow's own.
std::unique_ptr<arrow::util::Decompressor> make_gzip_decompressor();

/// The same for deflate with no header and no checksum.
std::unique_ptr<arrow::util::Decompressor> make_deflate_decompressor();

}  // namespace skippr

#pragma once

#include <memory>
#include <string_view>

#include <arrow/util/compression.h>

namespace skippr {

inline constexpr std::string_view kXzMagic{"\xfd\x37zXZ\0", 6};

/// Unpacks and checks one stream, and the next after Reset(). It throws kSource for a stream whose
/// dictionary takes more memory than twice that of `xz -9`.
std::unique_ptr<arrow::util::Decompressor> make_xz_decompressor();

}  // namespace skippr

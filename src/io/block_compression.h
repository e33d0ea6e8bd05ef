// The ways to frame blocks of Snappy and LZ4, which have no streaming form of their own. Use them
// through compression.h.
#pragma once

#include <memory>
#include <string_view>

#include <arrow/util/type_fwd.h>

#include "io/byte_stream.h"

namespace skippr {

inline constexpr std::string_view kSnappyMagic{"\xff\x06\0\0sNaPpY", 10};

std::unique_ptr<ByteStream> read_snappy_frames(std::unique_ptr<ByteStream> input);

/// Whether `head` starts with sizes that Hadoop could have written. Text never does.
bool fits_hadoop_blocks(std::string_view head);

std::unique_ptr<ByteStream> read_hadoop_blocks(std::unique_ptr<ByteStream> input,
                                               arrow::Compression::type codec);

/// Throws kSource, as "the <codec> data is <how>".
[[noreturn]] void throw_bad_data(std::string_view codec, std::string_view how);

}  // namespace skippr

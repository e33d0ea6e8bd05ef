#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>

#include "io/byte_stream.h"

namespace skippr {

/// The stream that `open` gives, as a file of at most `size` bytes. To go back beyond its head is
/// to open it again. Once that has cost a few times its length it is spooled instead, so that no
/// order of reads takes quadratic time. For one thread at a time.
std::shared_ptr<arrow::io::RandomAccessFile> unpacked_file(
    std::function<std::unique_ptr<ByteStream>()> open, std::int64_t size, std::stop_token stop);

}  // namespace skippr

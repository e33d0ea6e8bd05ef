#pragma once

#include <memory>

#include "io/byte_stream.h"

namespace skippr {

/// All of `input` as a file, for a format that cannot be read from start to end. Little input stays
/// in memory, and more goes to a temporary file that has no name. Throws kSource rather than
/// take over half of the space that is free there.
std::shared_ptr<arrow::io::RandomAccessFile> spool_to_file(ByteStream& input);

}  // namespace skippr

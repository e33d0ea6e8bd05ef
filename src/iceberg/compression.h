#pragma once

#include <string>
#include <string_view>

namespace skippr::iceberg {

// Compression of whole metadata files and Avro blocks. Decompressing throws kCorruptState for
// input that is damaged, cut short, or expands beyond any real metadata.

/// Deflate with no header or checksum.
std::string deflate_raw(std::string_view bytes);
std::string inflate_raw(std::string_view bytes);

bool is_gzip(std::string_view bytes);
std::string gunzip(std::string_view bytes);

std::string unzstd(std::string_view bytes);

/// Avro's form: a Snappy block, then the CRC-32 of its content.
std::string unsnappy_checked(std::string_view bytes);

}  // namespace skippr::iceberg

#pragma once

#include <cstdint>
#include <string_view>

#include <isa-l/crc.h>

namespace skippr::pages {

/// The CRC-32 of gzip, which is also Parquet's.
inline std::uint32_t crc32(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace skippr::pages

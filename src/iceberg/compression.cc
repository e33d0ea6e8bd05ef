#include "iceberg/compression.h"

#include <optional>
#include <utility>

#include "iceberg/stored_file.h"
#include "io/compression.h"

namespace skippr::iceberg {

bool is_gzip(std::string_view bytes) { return detect_compression(bytes) == Compression::kGzip; }

std::string gunzip(std::string_view bytes) {
  constexpr std::size_t kMaxContentBytes = 256 << 20;
  std::optional<std::string> content =
      as_stored([&] { return decompress(bytes, Compression::kGzip, kMaxContentBytes); });
  if (!content) throw_damaged("compressed data expands too far");
  return *std::move(content);
}

}  // namespace skippr::iceberg

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "io/byte_stream.h"
#include "io/compression.h"

namespace skippr {

/// What a stored file holds, decompressed if need be.
struct FileContent {
  std::unique_ptr<ByteStream> stream;
  bool is_compressed = false;
};

/// The stream keeps `position` at how far it is into the stored file.
inline FileContent open_content(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                std::string_view name, std::int64_t& position) {
  auto stored = stream_file(std::move(file), position);
  const auto compression = detect_compression(stored->peek(kCompressionMagicBytes), name);
  if (!compression) return {std::move(stored)};
  return {decompress(std::move(stored), *compression), /*is_compressed=*/true};
}

/// Content that has at most been peeked at, with the position that it keeps.
struct BegunContent {
  std::unique_ptr<std::int64_t> position = std::make_unique<std::int64_t>();
  /// It may have no stream.
  FileContent content;
};

}  // namespace skippr

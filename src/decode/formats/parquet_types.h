#pragma once

#include <cstdint>
#include <vector>

#include "decode/formats/chunk.h"

namespace parquet {
class FileMetaData;
}

namespace skippr {

/// Says what Arrow's reader leaves unsaid: that ENUM is text, and that INT96 is an instant, unless
/// its writer is known to mean a wall clock.
class ParquetTypes {
 public:
  enum class Leaf : std::uint8_t { kPlain, kEnum, kInt96Instant, kInt96WallClock };

  explicit ParquetTypes(const parquet::FileMetaData& footer);

  /// Takes rows straight from the reader, and may change their buffers. The fields whose types it
  /// changes are marked as retyped. Throws kSource for an INT96 that no timestamp holds.
  Rows restore(Rows rows) const;

 private:
  /// One for each of the file's columns, or none if all are plain.
  std::vector<Leaf> leaves_;
};

}  // namespace skippr

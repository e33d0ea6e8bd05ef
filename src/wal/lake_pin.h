#pragma once

#include <cstdint>
#include <filesystem>

#include "base/time.h"
#include "wal/locks.h"
#include "wal/wal_folder.h"

namespace skippr {

/// Keeps upkeep from deleting the files of any Iceberg snapshot that is current from now on. Take
/// it before loading a table.
class LakePin {
 public:
  // Where a Pin counts commits, this one counts milliseconds since 1970.
  explicit LakePin(const WalFolder& folder) : pin_(file_in(folder)) {
    pin_.release_through(now_millis() - 1);
  }

  /// Whether any pin that is still held was taken at or before `time_ms`.
  static bool is_held(const WalFolder& folder, std::int64_t time_ms) {
    return Pin::is_held(file_in(folder), time_ms);
  }

 private:
  static std::filesystem::path file_in(const WalFolder& folder) {
    return folder.root() / "lake-pins";
  }

  Pin pin_;
};

}  // namespace skippr

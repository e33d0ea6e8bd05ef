#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "simulation/machine/dice.h"

namespace skippr::simulation {

/// A file's content twice over: as the page cache has it, and as the disk does.
class CachedFile {
 public:
  /// What a reader gets.
  const std::string& content() const { return cached_; }

  void write(std::size_t offset, std::string_view bytes);
  void resize(std::size_t size);

  /// Stores the pages that have been written to since the last sync, whether or not that failed.
  void sync();

  /// As on Linux, the pages are marked clean though only some were stored. Readers still get the
  /// others, and no later sync stores them unless they are written to again.
  void fail_sync(Dice& dice, int percent_kept);

  /// Each sector of each unsynced write is kept or lost by itself, and so is the file's size.
  void lose_power(Dice& dice, int percent_kept);

 private:
  struct Write {
    std::size_t offset = 0;
    std::string bytes;
  };

  std::string cached_;
  std::string stored_;
  std::vector<Write> unsynced_;
};

}  // namespace skippr::simulation

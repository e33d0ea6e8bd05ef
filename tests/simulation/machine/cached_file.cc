#include "simulation/machine/cached_file.h"

#include <algorithm>

namespace skippr::simulation {
namespace {

constexpr std::size_t kSectorBytes = 512;
constexpr std::size_t kPageBytes = 4096;

void overwrite(std::string& content, std::size_t offset, std::string_view bytes) {
  content.resize(std::max(content.size(), offset + bytes.size()));
  content.replace(offset, bytes.size(), bytes);
}

}  // namespace

void CachedFile::write(std::size_t offset, std::string_view bytes) {
  overwrite(cached_, offset, bytes);
  unsynced_.emplace_back(offset, std::string(bytes));
}

void CachedFile::resize(std::size_t size) { cached_.resize(size); }

void CachedFile::sync() {
  stored_.resize(cached_.size());
  for (const auto& [offset, bytes] : unsynced_) {
    const std::size_t begin = offset / kPageBytes * kPageBytes;
    const std::size_t end = (offset + bytes.size() + kPageBytes - 1) / kPageBytes * kPageBytes;
    if (begin >= cached_.size()) continue;
    overwrite(stored_, begin, std::string_view(cached_).substr(begin, end - begin));
  }
  unsynced_.clear();
}

void CachedFile::fail_sync(Dice& dice, int percent_kept) {
  for (const auto& [offset, bytes] : unsynced_) {
    for (std::size_t done = 0; done < bytes.size();) {
      const std::size_t room = kSectorBytes - ((offset + done) % kSectorBytes);
      const std::string_view piece = std::string_view(bytes).substr(done, room);
      if (dice.chance(percent_kept)) overwrite(stored_, offset + done, piece);
      done += piece.size();
    }
  }
  unsynced_.clear();
}

void CachedFile::lose_power(Dice& dice, int percent_kept) {
  fail_sync(dice, percent_kept);
  if (dice.chance(percent_kept)) stored_.resize(cached_.size());
  cached_ = stored_;
}

}  // namespace skippr::simulation

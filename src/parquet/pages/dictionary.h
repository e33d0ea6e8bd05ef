#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "parquet/pages/values.h"

namespace skippr::pages {

/// Numbers the distinct values of a column chunk. Values are the same only if their bits are, so
/// that -0.0 and each NaN come back as they were.
template <typename Value>
class Dictionary {
 public:
  using Index = std::uint16_t;

  /// Writes the index of each of `values` at `places`, until one is new and there is no room.
  /// Returns how many it wrote.
  std::size_t look_up(const auto& values, std::span<const std::int32_t> places, Index* indices) {
    // Guessing has no branch, so its misses of the cache overlap. Nearly every guess is right.
    const std::span<const Index> slots = slots_;
    for (std::size_t at = 0; at < places.size(); ++at) {
      indices[at] = slots[hash_of(values[places[at]]) & (slots.size() - 1)];
    }
    for (std::size_t at = 0; at < places.size(); ++at) {
      const Value value = values[places[at]];
      if (indices[at] != kNone && is_same(entries_[indices[at]], value)) [[likely]]
        continue;
      indices[at] = find_or_add(value);
      if (indices[at] == kNone) return at;
    }
    return places.size();
  }

  const std::vector<Kept<Value>>& entries() const { return entries_; }
  std::size_t bytes() const { return bytes_; }

  /// Lets it grow larger than usual, if so many more entries are likely to be all.
  void expect(std::size_t more) {
    if (bytes_ / entries_.size() * (entries_.size() + more) <= kMostBytes) max_bytes_ = kMostBytes;
  }

 private:
  /// Readers hold a whole dictionary in memory.
  static constexpr std::size_t kUsualBytes = 1 << 20;
  static constexpr std::size_t kMostBytes = 4 << 20;
  static constexpr Index kNone = std::numeric_limits<Index>::max();
  static constexpr std::size_t kLeastSlotsPerEntry = 8;

  static std::string_view bits_of(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string_view>) {
      return value;
    } else {
      return {reinterpret_cast<const char*>(&value), sizeof value};
    }
  }

  static std::uint64_t hash_of(Value value) {
    const std::string_view bits = bits_of(value);
    if constexpr (sizeof value > sizeof(std::uint64_t)) {
      return XXH3_64bits(bits.data(), bits.size());
    } else {
      // Every bit of a factor has a part in the two halves of a product.
      std::uint64_t word = 0;
      std::memcpy(&word, &value, sizeof value);
      const auto product = static_cast<unsigned __int128>(word) * 0x9e37'79b9'7f4a'7c15U;
      const auto folded = static_cast<std::uint64_t>(product ^ product >> 64U);
      return folded ^ folded >> 32U;
    }
  }

  static bool is_same(Value a, Value b) { return bits_of(a) == bits_of(b); }

  /// The value's own slot, or the empty one that it would take.
  Index& slot_for(Value value) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = hash_of(value) & mask;
    while (slots_[place] != kNone && !is_same(entries_[slots_[place]], value)) {
      place = (place + 1) & mask;
    }
    return slots_[place];
  }

  [[gnu::noinline]] Index find_or_add(Value value) {
    Index& slot = slot_for(value);
    const std::size_t bytes = bytes_ + bits_of(value).size();
    if (slot != kNone || entries_.size() == kNone || bytes > max_bytes_) return slot;
    bytes_ = bytes;
    const Index added = slot = static_cast<Index>(entries_.size());
    entries_.emplace_back(value);
    if (entries_.size() * kLeastSlotsPerEntry > slots_.size()) grow();
    return added;
  }

  void grow() {
    constexpr std::size_t kMostSlots = (kNone + 1) * kLeastSlotsPerEntry;
    slots_.assign(std::min(slots_.size() * 4, kMostSlots), kNone);
    for (Index index = 0; const auto& entry : entries_) slot_for(entry) = index++;
  }

  std::vector<Index> slots_ = std::vector<Index>(256, kNone);
  std::vector<Kept<Value>> entries_;
  std::size_t bytes_ = 0;
  std::size_t max_bytes_ = kUsualBytes;
};

}  // namespace skippr::pages

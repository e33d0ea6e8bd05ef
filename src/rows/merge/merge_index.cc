#include "rows/merge/merge_index.h"

#include <algorithm>
#include <utility>

#include "base/checksum.h"

namespace skippr {
namespace {

std::uint32_t hash_of(std::string_view key) {
  // The other half tells which share of the keys this is.
  return static_cast<std::uint32_t>(Checksum::of(key) >> 32);
}

}  // namespace

std::optional<BatchRow> MergeIndex::add_row(std::string_view key, std::string_view version,
                                            BatchRow row) {
  Entry& entry = entry_for(key, version);
  if (entry.has_row && version < entry.version()) return row;
  if (version.size() > entry.version_size) entry.text = keep(key, version);
  entry.version_size =
      static_cast<std::uint32_t>(version.copy(entry.text + key.size(), version.size()));
  const BatchRow earlier = std::exchange(entry.row, row);
  return std::exchange(entry.has_row, true) ? std::optional(earlier) : std::nullopt;
}

std::optional<BatchRow> MergeIndex::add_delete(std::string_view key) {
  Entry& entry = entry_for(key, {});
  entry.was_deleted = true;
  return std::exchange(entry.has_row, false) ? std::optional(entry.row) : std::nullopt;
}

std::int64_t MergeIndex::bytes() const {
  // The arena leaves a part unused, and the slots are there twice while they grow.
  return static_cast<std::int64_t>((entries_.size() * sizeof(Entry)) + (text_bytes_ * 3 / 2) +
                                   (slots_.size() * sizeof(Slot) * 3 / 2));
}

bool MergeIndex::contains(std::string_view key) const {
  return slots_[place_of(key, hash_of(key))].entry != kNone;
}

bool MergeIndex::displaces(std::string_view key, std::string_view version) {
  const Slot slot = slots_[place_of(key, hash_of(key))];
  if (slot.entry == kNone) return false;
  Entry& entry = entries_[slot.entry];
  if (entry.was_deleted || version <= entry.version()) return true;
  entry.is_outranked = true;
  return false;
}

std::vector<BatchRow> MergeIndex::outranked() const {
  std::vector<BatchRow> rows;
  for (const Entry& entry : entries_) {
    if (entry.is_outranked) rows.push_back(entry.row);
  }
  return rows;
}

std::size_t MergeIndex::place_of(std::string_view key, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot slot = slots_[place];
    if (slot.entry == kNone || (slot.hash == hash && entries_[slot.entry].key() == key))
      return place;
  }
}

void MergeIndex::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.entry == kNone) continue;
    std::size_t place = slot.hash & mask;
    while (slots_[place].entry != kNone) place = (place + 1) & mask;
    slots_[place] = slot;
  }
}

char* MergeIndex::keep(std::string_view key, std::string_view version) {
  text_bytes_ += key.size() + version.size();
  auto* text = static_cast<char*>(memory_.allocate(key.size() + version.size() + 1, 1));
  std::ranges::copy(version, std::ranges::copy(key, text).out);
  return text;
}

MergeIndex::Entry& MergeIndex::entry_for(std::string_view key, std::string_view version) {
  if (entries_.size() >= slots_.size() / 4 * 3) grow();
  const std::uint32_t hash = hash_of(key);
  Slot& slot = slots_[place_of(key, hash)];
  if (slot.entry != kNone) return entries_[slot.entry];
  slot = {hash, static_cast<std::uint32_t>(entries_.size())};
  return entries_.emplace_back(keep(key, version), static_cast<std::uint32_t>(key.size()),
                               static_cast<std::uint32_t>(version.size()));
}

}  // namespace skippr

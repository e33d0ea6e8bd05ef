#include "connector/merge/merge_index.h"

#include <utility>

namespace skippr {
namespace {

/// A node of the map, and its share of the buckets, outgrown ones included.
constexpr std::int64_t kEntryBytes = 128;

}  // namespace

std::optional<BatchRow> MergeIndex::add_row(std::string_view key, std::string_view version,
                                            BatchRow row) {
  Entry& entry = entry_for(key);
  if (entry.has_row && version < entry.version) return row;
  if (version.size() > entry.version.capacity()) bytes_ += 2 * std::ssize(version);
  entry.version = version;
  const BatchRow earlier = std::exchange(entry.row, row);
  return std::exchange(entry.has_row, true) ? std::optional(earlier) : std::nullopt;
}

std::optional<BatchRow> MergeIndex::add_delete(std::string_view key) {
  Entry& entry = entry_for(key);
  entry.was_deleted = true;
  return std::exchange(entry.has_row, false) ? std::optional(entry.row) : std::nullopt;
}

bool MergeIndex::displaces(std::string_view key, std::string_view version) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return false;
  Entry& entry = found->second;
  if (entry.was_deleted || version <= entry.version) return true;
  entry.is_outranked = true;
  return false;
}

std::vector<BatchRow> MergeIndex::outranked() const {
  std::vector<BatchRow> rows;
  for (const auto& [key, entry] : entries_) {
    if (entry.is_outranked) rows.push_back(entry.row);
  }
  return rows;
}

MergeIndex::Entry& MergeIndex::entry_for(std::string_view key) {
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  auto* copy = static_cast<char*>(memory_.allocate(key.size(), 1));
  key.copy(copy, key.size());
  bytes_ += kEntryBytes + std::ssize(key);
  return entries_.try_emplace(std::string_view(copy, key.size()), &memory_).first->second;
}

}  // namespace skippr

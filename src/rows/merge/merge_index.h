#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

namespace skippr {

struct BatchRow {
  std::size_t segment = 0;
  std::int64_t row = 0;
};

/// What a batch does to each of some keys, by the rules of MergeKey. Keys and versions are the
/// bytes that KeyColumns gives.
class MergeIndex {
 public:
  /// Call these in the batch's order. Each returns the batch's row that has lost by it, if any.
  std::optional<BatchRow> add_row(std::string_view key, std::string_view version, BatchRow row);
  std::optional<BatchRow> add_delete(std::string_view key);

  std::size_t size() const { return entries_.size(); }

  /// About how much memory it takes.
  std::int64_t bytes() const;

  /// Once the batch is in, any number of threads may call these two.
  bool contains(std::string_view key) const;

  /// Whether the batch displaces a row from before it. If that row has the higher version, the
  /// batch's own is noted as outranked.
  bool displaces(std::string_view key, std::string_view version);

  std::vector<BatchRow> outranked() const;

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Entry {
    std::string_view key() const { return {text, key_size}; }
    std::string_view version() const { return {text + key_size, version_size}; }

    /// The key, and then the version.
    char* text = nullptr;
    std::uint32_t key_size = 0;
    std::uint32_t version_size = 0;
    BatchRow row;
    bool has_row = false;
    /// Then no row from before the batch survives, whatever its version.
    bool was_deleted = false;
    std::atomic<bool> is_outranked = false;
  };

  /// With open addressing most lookups miss the cache once, where a map of nodes does several
  /// times.
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t entry = kNone;
  };

  /// The slot that has the key, or else the empty one where it belongs.
  std::size_t place_of(std::string_view key, std::uint32_t hash) const;
  void grow();
  char* keep(std::string_view key, std::string_view version);
  /// `version` serves if the key is new.
  Entry& entry_for(std::string_view key, std::string_view version);

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t text_bytes_ = 0;
  std::deque<Entry> entries_;
  /// A power of two of them.
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

}  // namespace skippr

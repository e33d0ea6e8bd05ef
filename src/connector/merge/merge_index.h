#pragma once

#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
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
  std::int64_t bytes() const { return bytes_; }

  /// Once the batch is in, any number of threads may call these two.
  bool contains(std::string_view key) const { return entries_.contains(key); }

  /// Whether the batch displaces a row from before it. If that row has the higher version, the
  /// batch's own is noted as outranked.
  bool displaces(std::string_view key, std::string_view version);

  std::vector<BatchRow> outranked() const;

 private:
  struct Entry {
    explicit Entry(std::pmr::memory_resource* memory) : version(memory) {}

    std::pmr::string version;
    BatchRow row;
    bool has_row = false;
    /// Then no row from before the batch survives, whatever its version.
    bool was_deleted = false;
    std::atomic<bool> is_outranked = false;
  };

  Entry& entry_for(std::string_view key);

  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::string_view, Entry> entries_{&memory_};
  std::int64_t bytes_ = 0;
};

}  // namespace skippr

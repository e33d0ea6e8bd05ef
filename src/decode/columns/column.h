#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "decode/columns/column_buffer.h"
#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

/// Finds a struct's member by source key. Records tend to repeat their key order, so each key
/// remembers which came after it last time, and a lookup is usually one comparison.
class MemberIndex {
 public:
  static constexpr std::uint32_t kStart = 0;
  static constexpr std::uint32_t kUnknown = UINT32_MAX;
  /// Stands for the member of a key whose column was dropped.
  static constexpr std::uint32_t kDropped = kUnknown - 1;

  void add(const std::string& key, std::uint32_t member);

  /// The member for `key`, or kUnknown. `previous` is kStart before an object's first key.
  std::uint32_t find(std::string_view key, std::uint32_t& previous) {
    const std::uint32_t guess = slots_[previous].successor;
    if (guess == kStart || !same_key(slots_[guess].key, key)) [[unlikely]] {
      return search(key, previous);
    }
    previous = guess;
    return slots_[guess].member;
  }

  struct Slot {
    std::string key;
    std::uint32_t member = kUnknown;
    std::uint32_t successor = kStart;
    /// `"key":`, unless that is too long or needs an escape. Then `json_size` is beyond it.
    std::array<char, 32> json{};
    int json_size = INT_MAX;
  };

  /// The key that followed `previous` last time.
  std::uint32_t successor_of(std::uint32_t previous) const { return slots_[previous].successor; }
  const Slot& slot(std::uint32_t index) const { return slots_[index]; }

  bool contains(std::string_view key) const { return table_[place_of(key)] != kStart; }

 private:
  /// Two overlapping words cover any length between one word and two.
  template <std::size_t kWord>
  static bool same_ends(std::string_view a, std::string_view b) {
    return std::memcmp(a.begin(), b.begin(), kWord) == 0 &&
           std::memcmp(a.end() - kWord, b.end() - kWord, kWord) == 0;
  }

  /// Most keys are so short that a call to memcmp would cost more than comparing them.
  static bool same_key(std::string_view a, std::string_view b) {
    const std::size_t size = a.size();
    if (size != b.size()) return false;
    if (size > 16 || size < 2) return a == b;
    if (size >= 8) return same_ends<8>(a, b);
    return size >= 4 ? same_ends<4>(a, b) : same_ends<2>(a, b);
  }

  std::uint32_t search(std::string_view key, std::uint32_t& previous);

  /// Where `table_` has the key, or would.
  std::size_t place_of(std::string_view key) const;

  std::vector<Slot> slots_{1};
  /// An open hash table of slots, with kStart in its many empty places.
  std::vector<std::uint32_t> table_{kStart};
};

/// The rows gathered so far for one Field and those below it. A child may be shorter than its
/// parent; the rows that it lacks are null.
struct Column {
  /// Lasts until the schema next changes.
  Field* field = nullptr;
  /// As of the last follow(), so that the rows can be finished after the field has changed.
  std::string name;
  Type type;
  bool stored = false;

  ColumnBuffer buffer{Kind::kUntyped};
  std::vector<Column> children;

  /// The file whose cells it had last, and whether read_number() and read_iso_time() do for those.
  const Notation* notation = nullptr;
  bool takes_plain_cells = false;

  // For a struct.
  MemberIndex keys;
  bool full = false;

  // For a struct's member.
  std::size_t indexed_keys = 0;
  /// The positions of its siblings and its exact column.
  std::vector<std::uint32_t> companions;

  /// Mirrors `source` after a change to the schema. Rows are kept wherever the type is the same.
  /// `reindex` must be set if any key has left its member.
  void follow(Field& source, bool reindex);

  /// See ColumnBuffer::expect().
  void expect(double times);

  void truncate(std::int64_t length);

  /// Hands over `length` rows of a stored column, less its unused members, and starts afresh.
  std::shared_ptr<arrow::ArrayData> finish(std::int64_t length);
};

}  // namespace skippr

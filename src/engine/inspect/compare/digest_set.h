#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "io/private_files.h"
#include "rows/sort/spill_file.h"

namespace skippr {

/// Spreads each bit of `value` over all of the result. No two values give the same.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ (value >> 27)) * 0x94D0'49BB'1331'11EB;
  return value ^ (value >> 31);
}

/// Stands for a row in a comparison.
struct RowDigest {
  /// Hashes of its key, and of all its values. With no key they are the same.
  std::uint64_t key = 0;
  std::uint64_t values = 0;
  /// The caller's own. Of a source's equal rows, those with the highest are matched first.
  std::uint32_t origin = 0;
  std::uint32_t place = 0;
};

/// Rows of one origin with the same key and values, however many.
struct EqualRows {
  /// The one with the highest place.
  RowDigest last;
  /// The next highest place, if there are several.
  std::uint32_t previous_place = 0;
  std::int64_t count = 1;
};

std::int64_t count_rows(std::span<const EqualRows> rows);

/// The rows of one key on which the two sides disagree.
struct KeyMismatch {
  std::uint64_t key = 0;
  /// The source's rows that the mirror has too, and the rest of each side's.
  std::vector<EqualRows> matched;
  std::vector<EqualRows> only_source;
  std::vector<EqualRows> only_mirror;
};

/// The rows of one side, in any order and any number.
///
/// They fall into buckets by key, and each bucket keeps a sum of its rows' hashes. So equal sides
/// are known from the sums alone, and only the rows of buckets that differ are looked at again.
class DigestSet {
 public:
  /// It takes a sixteenth of `memory_limit`, and keeps the rest in a temporary file.
  explicit DigestSet(std::int64_t memory_limit);

  /// Numbers their `place` as they come.
  void add(std::span<const RowDigest> rows);

  std::int64_t size() const { return size_; }

  bool has_same_rows(const DigestSet& other) const { return sums_ == other.sums_; }

  /// This set is the source's. The mismatches come in no useful order.
  void compare(const DigestSet& mirror, const std::function<void(const KeyMismatch&)>& visit) const;

 private:
  /// Neighbouring buckets, which are stored together.
  struct Partition {
    std::vector<RowDigest> held;
    std::vector<SpillFile::Block> spilled;
    std::size_t size = 0;
  };

  void spill();
  std::vector<EqualRows> load_sorted(std::size_t partition,
                                     const std::function<bool(std::uint64_t)>& is_wanted) const;

  std::size_t most_held_;
  std::size_t held_ = 0;
  std::int64_t size_ = 0;
  std::vector<std::uint64_t> sums_;
  std::vector<Partition> partitions_;
  std::optional<ScratchFolder> folder_;
  std::optional<SpillFile> file_;
};

}  // namespace skippr

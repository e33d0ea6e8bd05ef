#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "decode/values/node.h"

namespace skippr {

/// Chooses one type for scalars of several. Their order has no part in it.
class TypeTally {
 public:
  void add(const Node& value);
  void add(const TypeTally& other);

  /// Counts as many values of text.
  void add_as_text(const TypeTally& other) { count_of(Kind::kString) += other.total(); }

  std::int64_t total() const { return count(Kind::kBoolean, Kind::kBinary); }
  bool has_only_numbers() const { return total() > 0 && numbers() == total(); }

  /// Whether a double would round one of the whole numbers.
  bool is_beyond_double() const { return beyond_double_; }

  /// The type that holds them all, which is text if need be. With `may_split`, times that are most
  /// of the values keep their type, and leave the rest to siblings.
  Type choose(bool may_split) const;

 private:
  std::int64_t& count_of(Kind kind) { return counts_[std::to_underlying(kind)]; }
  std::int64_t count(Kind kind) const { return counts_[std::to_underlying(kind)]; }
  std::int64_t count(Kind first, Kind last) const;
  std::int64_t numbers() const { return count(Kind::kInt, Kind::kDecimal); }
  Type choose_number() const;

  std::array<std::int64_t, std::to_underlying(Kind::kBinary) + 1> counts_{};
  /// The most digits before and after the point, of all types but float and double.
  int whole_digits_ = 0;
  int scale_ = 0;
  bool beyond_double_ = false;
};

}  // namespace skippr

// How hard to compress each page. Hashes, random numbers and packed indices have few repeats to
// find, so haste costs them little room. All choices go by sizes, so timing has no part in a file.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parquet/pages/compressor.h"

namespace skippr::pages {

/// Holds the room that haste wastes to a small share of all that a writer has written.
class WasteBudget {
 public:
  /// Whether a column that has wasted so much may waste more.
  bool allows(std::int64_t column_waste) const;

  /// Any thread may call it.
  void spend(std::int64_t bytes) { wasted_ += bytes; }

  /// Call it with the size of each row group, while no column is being encoded.
  void earn(std::int64_t group_bytes);

 private:
  std::atomic<std::int64_t> wasted_ = 0;
  std::int64_t written_ = 0;
  bool is_overspent_ = false;
};

/// Finds how much effort pays for the pages of one column.
class EffortChooser {
 public:
  /// The arguments must outlive it.
  EffortChooser(Compressor& compressor, WasteBudget& budget)
      : compressor_(compressor), budget_(budget) {}

  /// Now and then it compresses a page both ways, and returns that page.
  std::optional<std::string> try_out(std::string_view page);

  /// For each of the other pages.
  Effort choose(std::string_view page);

 private:
  Compressor& compressor_;
  WasteBudget& budget_;
  /// What haste wastes for each byte of a page. Unset if that is too much.
  std::optional<double> waste_rate_;
  std::int64_t wasted_ = 0;
  int pages_until_trial_ = 0;
};

}  // namespace skippr::pages

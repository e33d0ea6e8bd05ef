// A total is a row with a label such as `Total`, whose numbers are the sums of other rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/csv/scanner.h"

namespace skippr {

/// Adds up the rows of a file, to tell its totals from rows that are merely called so.
class TotalFinder {
 public:
  explicit TotalFinder(std::size_t columns);

  /// Takes each sound row in order, with where it begins.
  void add(const CsvRow& row, std::int64_t offset);

  /// Where the totals begin, in order. Throws kSource if the last row may or may not be one.
  std::vector<std::int64_t> finish() const;

 private:
  /// A number, and how far rounding may have moved it.
  struct Amount {
    double value = 0;
    double error = 0;
  };
  /// With a point and with a comma as the decimal mark.
  using Readings = std::array<std::optional<Amount>, 2>;

  /// Of all data up to some row.
  struct Sums {
    std::int64_t rows = 0;
    std::vector<std::array<Amount, 2>> columns;
  };

  struct Range {
    double least = 0;
    double most = 0;
  };

  /// A row with a label.
  struct Candidate {
    std::int64_t offset = 0;
    /// Of the cells after the label.
    std::vector<Readings> amounts;
    /// Its label or its empty cells would be odd in a row of data.
    bool stands_out = false;
    /// It has text or numbers of its own, as a row of data would.
    bool has_details = false;
    /// Its label could be the name of a product or a film.
    bool is_in_name = false;
  };

  /// How the numbers of a candidate stand to those of some rows.
  struct Tally {
    int sums = 0;
    int averages = 0;
    int others = 0;
    double largest_sum = 0;
  };

  struct Total {
    std::int64_t offset = 0;
    bool stands_out = false;
    bool has_several_sums = false;
    std::int64_t rows = 0;
    /// Its label may be a name, and so few or so small numbers may agree by chance.
    bool may_be_chance = false;
  };

  static Readings read_amounts(std::string_view cell);
  Candidate describe(const CsvRow& row, std::size_t label, std::int64_t offset) const;
  Tally compare(const Candidate& candidate, const Sums& start) const;
  /// Whether `candidate` adds up the data since `start`.
  std::optional<Total> match(const Candidate& candidate, const Sums& start) const;
  bool take_as_total(const Candidate& candidate);
  void consider_unlabelled(const CsvRow& row, std::int64_t offset);
  void take_as_data(const CsvRow& row);

  Sums sums_;
  /// Where a total may begin to count: at the start, and after earlier totals.
  std::vector<Sums> starts_;
  std::vector<std::array<std::optional<Range>, 2>> ranges_;
  std::vector<std::string> previous_;
  /// A first row may add up those below it. It has no amounts unless it has a label.
  Candidate first_;
  Sums through_first_;
  std::vector<Total> totals_;
  /// Averages and the like, under the last total.
  std::vector<std::int64_t> statistics_;
  /// The first row that lacks a key, if it adds up those above. It must also be the last.
  std::optional<Total> unlabelled_;
  bool has_keyless_row_ = false;
  /// The data itself is of averages and the like.
  bool has_statistics_ = false;
  /// Some row with a label is no total.
  bool has_namesake_ = false;
  bool ends_with_total_ = false;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

/// Chooses a CSV column's type, by trying each cell under every spelling still in the running.
class CellTally {
 public:
  struct Verdict {
    Type type{Kind::kString};
    std::optional<Spelling> spelling;
    /// Why the column is text, if a user would expect otherwise.
    std::string surprise;
  };

  /// `given` is always tried, and with `guess` so are others for what it leaves open.
  void observe(const Node& cell, const Spelling& given, bool guess);

  bool empty() const { return !started_; }

  /// Whether the column makes sense only with a comma as its decimal separator.
  bool has_decimal_commas() const;

  /// In a table that has such a column, `1.234` may be a thousand and more.
  Verdict verdict(bool among_decimal_commas) const;

 private:
  struct Reading {
    Spelling spelling;
    /// Of all cells so far.
    Type type;
    bool is_given = false;
  };

  void start(const Spelling& given, bool guess);

  bool started_ = false;
  /// The given one comes first for as long as it fits.
  std::vector<Reading> readings_;
  /// Some cell has a point or a comma, so the readings of a number differ.
  bool has_marks_ = false;
  std::string example_;
  /// Under the given spelling, cells that are not text less those that are, and the first that is.
  std::int64_t typed_majority_ = 0;
  std::string first_text_;
};

}  // namespace skippr

#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "decode/columns/type_tally.h"
#include "decode/values/cells.h"
#include "decode/values/notation.h"

namespace skippr {

/// Tells version numbers, in which `1.1` and `1.10` differ, from fractions.
class VersionSpotter {
 public:
  /// `cell` is a number.
  void observe(std::string_view cell);

  /// Two cells that make it likely, as in "'1.1' and '1.10'"; or empty.
  std::string evidence() const;

 private:
  /// By what is before the point, the numbers after it.
  std::map<std::string, std::bitset<100>, std::less<>> minors_;
  bool is_ruled_out_ = false;
};

/// Chooses the type of a column of cells, which may come from several files in any order.
class CellTally {
 public:
  struct Verdict {
    /// Empty if the cells are all null words.
    TypeTally types;
    bool is_text = false;
    Spelling spelling;
    /// Why the column is text, if a user would expect otherwise.
    std::string surprise;
  };

  explicit CellTally(const Spelling& given) : given_(&given), spelling_(given) {}

  void observe(const Node& cell);

  Verdict verdict() const;

 private:
  /// A cell that its own file does not settle.
  struct Unsettled {
    std::string text;
    std::optional<Notation> notation;
  };

  bool try_to_count_plain(const Node& cell);
  void set_aside(const Node& cell);
  void count(const Node& cell, const CellReading& reading);
  void count_unit(const Node& cell, const CellReading& reading);
  void object(std::string reason);
  Verdict conclude() const;

  const Spelling* given_;
  /// With what the cells have taught.
  Spelling spelling_;
  TypeTally types_;
  /// Of the file whose number was counted last.
  std::optional<Notation> known_notation_;
  /// One for each way of writing them, which is all that their type depends on.
  std::map<std::string, Unsettled> unsettled_;
  Likeness least_ = Likeness::kCertain;
  Likeness most_ = Likeness::kCode;
  VersionSpotter versions_;
  /// A number other than zero has no unit.
  bool has_bare_number_ = false;
  std::int64_t texts_ = 0;
  std::string first_text_;
  /// The first reason against cells that look like numbers or dates.
  std::string objection_;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "connector/sink.h"

namespace skippr {

/// A running account of one table's loads, which a sink stores with its marker. Only the sink can
/// keep it: the journal cannot know how many rows a merge leaves.
struct ExpectedRows {
  /// It begins with the table's first load, or its last replacement.
  std::int64_t first_commit = 0;
  std::int64_t last_commit = 0;
  /// The WAL's rows that the table has been given. Unknown if it had some before the account began.
  std::optional<std::int64_t> taken;
  /// How many of those it could not hold.
  std::int64_t rejected = 0;
  /// What the table must hold, unless someone else has changed it.
  std::int64_t rows = 0;
};

/// The account to which `batch` is added, for a table that has `marker` and `stored`. If a new one
/// must begin with rows that are already there, it calls `count_rows`.
ExpectedRows expected_before(const std::optional<Marker>& marker,
                             const std::optional<ExpectedRows>& stored, const Batch& batch,
                             const std::function<std::int64_t()>& count_rows);

/// The account once `batch` has left the table with `gain` more rows.
ExpectedRows expected_after(ExpectedRows opening, const Batch& batch, std::int64_t gain,
                            std::int64_t rejected = 0);

/// Five numbers, as in "1 7 1500 0 1450", where -1 is unknown.
std::string to_text(const ExpectedRows& expected);

/// Nothing unless `text` is an account that ends at `marker`.
std::optional<ExpectedRows> parse_expected_rows(const std::string& text,
                                                const std::optional<Marker>& marker);

}  // namespace skippr

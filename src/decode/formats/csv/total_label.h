// What a row must say to be taken for a total, if its numbers bear that out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "decode/formats/csv/scanner.h"

namespace skippr {

enum class TotalLabel : std::uint8_t {
  kNone,
  kInName,        ///< `North total`, but also `Total Recall`
  kPossible,      ///< `Total`
  kUnmistakable,  ///< `** Subtotal`, `Total:`
};

TotalLabel judge_total_label(std::string_view cell);

/// The place of the label, if `row` has one and a digit after it.
std::optional<std::size_t> find_total_label(const CsvRow& row);

/// A total may have nothing where the other rows have their names.
bool lacks_key(const CsvRow& row);

/// Whether `row` starts with a word such as `Average` or `Count`.
bool is_statistic(const CsvRow& row);

/// Whether `row` has a label, and too little other text to be plainly a row of data. That is worth
/// adding up a large file for.
bool looks_like_total(const CsvRow& row);

/// Where the first of `rows` begins that looks so, and has `tota` in any case, as the commonest
/// labels do. It is quick.
std::optional<std::size_t> find_likely_total(std::string_view rows, const CsvDialect& dialect);

}  // namespace skippr

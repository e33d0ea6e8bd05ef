#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "decode/formats/csv/options.h"
#include "decode/formats/csv/scanner.h"

namespace skippr {

/// Weighs the usual quoting against its rivals, on the rows that they read differently. One rival
/// escapes quotes with a backslash, as Spark does. The other, which goes with tabs and the like,
/// takes quotes for text. The usual one wins a tie.
class QuotingTrial {
 public:
  /// Tries only what `options` leave open. `width` is the count of cells in a sound row.
  QuotingTrial(const CsvDialect& dialect, std::size_t width, const CsvOptions& options);

  /// Whether the rivals might read `text` differently. It is quick.
  bool could_matter(std::string_view text) const;

  /// Weighs the rows that begin in the first `bytes` of `text`, and returns where they end. A quote
  /// that `text` does not close is taken to be unclosed.
  std::size_t examine(std::string_view text, std::size_t bytes);

  /// Whether more rows could hardly change the verdict.
  bool is_decided() const;

  /// Whether some lines may be two rows with a stray quote each, or one with a line break.
  bool is_unclear() const;

  CsvDialect verdict() const;

 private:
  bool fits(const CsvRow& row) const { return !row.malformed && row.cell_count == width_; }
  int grade(const CsvRow& row) const { return (row.malformed ? 0 : 1) + (fits(row) ? 1 : 0); }

  /// Whether `rival`, read from the same place with backslashes, is the better row.
  bool weigh_backslashes(const CsvRow& row, const CsvRow& rival);
  void weigh_literal(const CsvRow& row);
  /// For a sound row whose lines would each be a sound row too.
  void weigh_lines(std::string_view raw);
  bool is_literal() const;

  CsvDialect usual_;
  CsvDialect escaped_;
  CsvDialect literal_;
  std::size_t width_;
  bool tries_backslashes_;
  bool tries_literal_;

  /// Rows that only backslashes explain, less those that they do not.
  std::int64_t backslash_lead_ = 0;
  /// Rows that only literal quotes explain, that only quoting does, and that either does.
  std::int64_t strays_ = 0;
  std::int64_t needing_quotes_ = 0;
  std::int64_t wrapped_ = 0;
  std::int64_t unclear_ = 0;
};

}  // namespace skippr

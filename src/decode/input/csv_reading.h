#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/input/csv_head.h"
#include "decode/input/csv_passes.h"
#include "decode/input/csv_tail.h"
#include "decode/input/file_reader.h"

namespace skippr {

/// How a CSV file or a sheet is read, as the evidence comes in. It starts from the head. Each later
/// text gets a quick test, and if that raises a question about quoting, totals or notation, one
/// pass over the whole file settles it. Earlier text did not raise it, so the answer would have
/// changed nothing there, and chunk sizes have no part in the result.
class CsvReading {
 public:
  /// `options` must outlive it.
  CsvReading(SniffedCsv sniffed, const ReadOptions& options, CsvPasses::Access access,
             std::optional<CsvState> earlier);

  /// Call one of these first. The second never looks beyond the head.
  void survey();
  void survey_head_only();

  /// Call it before `text` is cut into rows.
  void notice_quoting(std::string_view text);

  /// Settles the notations now, if `text` could matter to them.
  void notice_notation(std::string_view text);

  /// Call it before `rows`, which begin at `offset`, are given out.
  void notice_rows(std::string_view rows, std::int64_t offset);

  /// It lasts until the next call that is not const.
  CsvTail tail() const { return {*shape_, sniffed_.head.footer, options_.csv.skip_footer}; }

  /// Takes the place of notice_rows() for the file's last `rows`, which follow the byte `previous`.
  /// Returns how many of their bytes come before the footer, and adds that to `footer`.
  std::size_t notice_end(std::string_view rows, std::int64_t offset, char previous,
                         std::vector<OuterRow>& footer);

  const std::shared_ptr<const CsvShape>& shape() const { return shape_; }
  const SniffedCsv& sniffed() const { return sniffed_; }

  /// Whether survey_head_only() would read the rows so far in the same way.
  bool follows_from_head() const { return follows_from_head_; }

  /// Whether the evidence so far shows that an earlier reader gave rows with wrong values.
  bool is_misread() const { return is_misread_; }

  CsvState state(bool has_rows) const;

 private:
  CsvShape& edit_shape();
  const CsvDialect& dialect() const { return shape_->dialect; }

  /// Returns whether some row may be a total.
  bool observe_head();
  bool observe(std::string_view rows, bool is_last);
  void settle_quoting();
  void settle_notations();
  void compare_with_earlier();
  /// Only totals from `first` on are left out, since rows before that may have been given.
  void settle_totals(std::int64_t first);

  SniffedCsv sniffed_;
  const ReadOptions& options_;
  std::optional<CsvState> earlier_;
  CsvPasses passes_;
  std::shared_ptr<const CsvShape> shape_;
  /// It is dropped once nothing more can matter.
  std::optional<NotationSurvey> notation_;
  std::string notation_text_;
  /// Where the head's last whole row ends.
  std::int64_t surveyed_ = 0;
  bool is_quoting_open_;
  bool has_met_quoting_ = false;
  bool are_totals_open_;
  bool follows_from_head_;
  bool is_misread_ = false;
};

}  // namespace skippr

#include "decode/input/csv_tail.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/error.h"
#include "decode/formats/csv/asides.h"

namespace skippr {
namespace {

constexpr std::size_t kLeastTailBytes = 16 << 10;
constexpr std::size_t kMostTailBytes = 4 << 20;

}  // namespace

std::size_t CsvTail::bytes() const {
  const auto rows = static_cast<std::size_t>(footer_rows.value_or(0));
  return std::min((rows + 1) * kLeastTailBytes, kMostTailBytes);
}

std::size_t CsvTail::find(std::string_view rows, char previous) const {
  const std::size_t limit = rows.size() - std::min(rows.size(), bytes());
  std::size_t start = last_csv_boundary(rows.substr(0, limit), shape.dialect);
  // That stops at a quote which is never closed.
  CsvScanner scanner(rows, shape.dialect, /*complete=*/true);
  for (scanner.move_to(start); scanner.next() != nullptr && scanner.position() <= limit;) {
    start = scanner.position();
  }
  // What is left of the previous row's line end is no blank line.
  if (start > 0) previous = rows[start - 1];
  if (previous != '\n' && previous != '\r' && rows.substr(start).starts_with('\r')) ++start;
  if (previous != '\n' && rows.substr(start).starts_with('\n')) ++start;
  return start;
}

std::string_view CsvTail::without_skipped(std::string_view rows) const {
  if (footer_rows.value_or(0) == 0) return rows;
  const std::size_t start = find(rows, '\n');
  std::vector<OuterRow> footer;
  return rows.substr(0, start + take_footer(rows.substr(start), 0, footer));
}

std::size_t CsvTail::take_footer(std::string_view tail, std::int64_t offset,
                                 std::vector<OuterRow>& footer) const {
  const auto rows = sample_rows(tail, shape.dialect, /*complete=*/true,
                                std::numeric_limits<std::size_t>::max(), Comments::kKeep);
  const Asides asides(shape);
  const auto is_total = [&](const SampleRow& row) {
    return std::ranges::binary_search(shape.totals, offset + (row.raw.data() - tail.data()));
  };
  const auto is_comment = [&](const SampleRow& row) {
    CsvScanner scanner(row.raw, shape.dialect, /*complete=*/true);
    return asides.classify(*scanner.next()) == aside::kComment;
  };
  std::size_t first = footer_rows ? rows.size() : finder.find(rows, is_total, is_comment);
  int missing = footer_rows.value_or(0);
  while (missing > 0 && first > 0) missing -= is_comment(rows[--first]) ? 0 : 1;
  if (missing > 0 && tail.size() > bytes()) {
    throw Error(ErrorKind::kSource, "the rows of skip_footer are too large to keep back",
                "Lower `skip_footer`, or take the footer out of the file.");
  }
  if (first == rows.size()) return tail.size();
  for (const SampleRow& row : SampleRows(rows).subspan(first)) {
    std::string_view what = footer_rows ? aside::kSkipped : aside::kFooter;
    if (is_total(row)) what = aside::kTotal;
    if (is_comment(row)) what = aside::kComment;
    footer.emplace_back(what, std::string(row.filled() == 1 ? row.cell(row.indent()) : row.raw));
  }
  return first > 0 ? rows[first - 1].end : 0;
}

}  // namespace skippr

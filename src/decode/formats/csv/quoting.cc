#include "decode/formats/csv/quoting.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "decode/formats/csv/sample.h"

namespace skippr {
namespace {

constexpr std::int64_t kDecisiveRows = 50;
constexpr std::int64_t kDecisiveWrappedRows = 5000;

}  // namespace

QuotingTrial::QuotingTrial(const CsvDialect& dialect, std::size_t width, const CsvOptions& options)
    : usual_(dialect),
      escaped_(dialect),
      literal_(dialect),
      width_(width),
      tries_backslashes_(!options.escape && dialect.quote != '\0' && !dialect.is_sheet),
      tries_literal_(
          !options.quote && !options.escape && dialect.quote == '"' && width > 1 &&
          (dialect.delimiter == '|' || static_cast<unsigned char>(dialect.delimiter) < ' ')) {
  escaped_.escape = '\\';
  literal_.quote = '\0';
}

bool QuotingTrial::could_matter(std::string_view text) const {
  if (tries_literal_ && text.contains('"')) return true;
  if (!tries_backslashes_) return false;
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string_view::npos;) {
    const std::string_view next = text.substr(++at);
    if (next.starts_with(usual_.quote) || next.starts_with('\\')) return true;
  }
  return false;
}

std::size_t QuotingTrial::examine(std::string_view text, std::size_t bytes) {
  CsvScanner scanner(text, usual_, /*complete=*/true);
  CsvScanner rival(text, escaped_, /*complete=*/true);
  for (scanner.skip_unquoted_rows(); scanner.position() < bytes && !is_decided();
       scanner.skip_unquoted_rows()) {
    rival.move_to(scanner.position());
    const CsvRow& row = *scanner.next();
    if (row.is_comment) continue;
    const bool has_escapes = std::ranges::any_of(row.cells, &CsvCell::has_escapes);
    if (tries_backslashes_ && (row.malformed || has_escapes || row.raw.contains('\\')) &&
        weigh_backslashes(row, *rival.next())) {
      scanner.move_to(rival.position());
    } else if (tries_literal_) {
      weigh_literal(row);
    }
  }
  return scanner.position();
}

bool QuotingTrial::weigh_backslashes(const CsvRow& row, const CsvRow& rival) {
  // Of two sound rows, the longer has swallowed the next.
  const bool is_better =
      grade(rival) > grade(row) || (fits(rival) && fits(row) && rival.raw.size() < row.raw.size());
  backslash_lead_ += (is_better ? 1 : 0) - (grade(rival) < grade(row) ? 1 : 0);
  return is_better;
}

void QuotingTrial::weigh_literal(const CsvRow& row) {
  if (!row.malformed && std::ranges::none_of(row.cells, &CsvCell::quoted)) return;
  std::size_t lines = 0;
  bool all_fit = true;
  for (CsvScanner scanner(row.raw, literal_, /*complete=*/true);
       const CsvRow* line = scanner.next();) {
    ++lines;
    all_fit &= fits(*line) || line->is_blank();
  }
  if (!all_fit) {
    needing_quotes_ += row.malformed ? 0 : 1;
  } else if (!fits(row)) {
    ++strays_;
  } else if (lines > 1) {
    weigh_lines(row.raw);
  } else {
    ++(std::ranges::any_of(row.cells, &CsvCell::has_escapes) ? needing_quotes_ : wrapped_);
  }
}

void QuotingTrial::weigh_lines(std::string_view raw) {
  const auto lines = sample_rows(raw, literal_, /*complete=*/true, 3);
  const auto agree = [&](std::size_t column) {
    const Look look = look_of(lines.front().cell(column));
    return is_value(look) && look == look_of(lines.back().cell(column));
  };
  if (lines.size() > 2 || std::ranges::any_of(std::views::iota(0UZ, width_), agree)) {
    ++strays_;
  } else {
    ++(std::ranges::any_of(lines, &SampleRow::has_values) ? needing_quotes_ : unclear_);
  }
}

/// A writer that quotes every text, and cuts one row short, also leaves a stray.
bool QuotingTrial::is_literal() const {
  return strays_ > needing_quotes_ && strays_ * 2 > wrapped_;
}

bool QuotingTrial::is_decided() const {
  const bool needs_quotes = needing_quotes_ - strays_ >= kDecisiveRows ||
                            wrapped_ - (2 * strays_) >= kDecisiveWrappedRows;
  if (is_literal() && strays_ - needing_quotes_ >= kDecisiveRows) return true;
  return (!tries_literal_ || needs_quotes) &&
         (!tries_backslashes_ || std::abs(backslash_lead_) >= kDecisiveRows);
}

bool QuotingTrial::is_unclear() const {
  return unclear_ > 0 && strays_ + needing_quotes_ + wrapped_ == 0 && backslash_lead_ <= 0;
}

CsvDialect QuotingTrial::verdict() const {
  if (backslash_lead_ > 0 && backslash_lead_ >= strays_) return escaped_;
  return is_literal() ? literal_ : usual_;
}

}  // namespace skippr

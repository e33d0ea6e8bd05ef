#include "decode/formats/csv/scanner.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "decode/formats/csv/cell_index.h"
#include "decode/vectors/blocks.h"

namespace skippr {

std::string CsvCell::unescaped(const CsvDialect& dialect) const {
  if (!has_escapes) return std::string(text);
  const char escape = dialect.escape != '\0' ? dialect.escape : dialect.quote;
  std::string result;
  result.reserve(text.size());
  std::string_view rest = text;
  for (std::size_t at = 0; (at = rest.find(escape)) != std::string_view::npos;) {
    result += rest.substr(0, at);
    const char next = rest[at + 1];
    if (dialect.is_sheet && (next == 'n' || next == 'r')) {
      result += next == 'n' ? '\n' : '\r';
    } else {
      if (next != escape && next != dialect.quote) result += escape;
      result += next;
    }
    rest.remove_prefix(at + 2);
  }
  return std::move(result += rest);
}

bool CsvRow::is_blank() const {
  // A lone "" is how a writer marks an empty value in a file of one column.
  if (malformed || is_comment || (cells.size() == 1 && cells[0].quoted)) return false;
  return std::ranges::all_of(cells, [](const CsvCell& cell) { return trim(cell.text).empty(); });
}

[[gnu::always_inline]] inline void CsvScanner::add(const CsvCell& cell) {
  if (++row_.cell_count <= kMaxCsvCells ||
      (row_.cells.size() == kMaxCsvCells && !trim(cell.text).empty())) [[likely]] {
    row_.cells.push_back(cell);
  }
}

std::size_t CsvScanner::skip_padding(std::size_t at) const {
  while (at < text_.size() && text_[at] == ' ' && delimiter_ != ' ') ++at;
  return at;
}

[[gnu::always_inline]] inline std::size_t CsvScanner::cell_end(std::size_t at) {
  if (const std::size_t skipped = at - block_; skipped < blocks::kSize && stops_ >> skipped != 0) {
    return at + std::countr_zero(stops_ >> skipped);
  }
  return cell_end_in_later_block(at);
}

std::size_t CsvScanner::cell_end_in_later_block(std::size_t at) {
  for (; at + blocks::kSize <= text_.size(); at += blocks::kSize) {
    const auto find = [&](char wanted) { return blocks::Sse2::find(&text_[at], wanted); };
    block_ = at;
    stops_ = find(delimiter_) | find('\n') | find('\r');
    if (stops_ != 0) return at + std::countr_zero(stops_);
  }
  const std::array stops = {delimiter_, '\n', '\r'};
  return std::min(text_.find_first_of(stops.data(), at, stops.size()), text_.size());
}

std::size_t CsvScanner::line_end(std::size_t at) const {
  return std::min(text_.find_first_of("\r\n", at), text_.size());
}

[[gnu::always_inline]] inline std::size_t CsvScanner::find_close(std::size_t at,
                                                                 CsvCell& cell) const {
  const char quote = dialect_.quote;
  std::size_t close = text_.find(quote, at);
  if (dialect_.escape == '\0') {
    while (close != std::string_view::npos && text_.substr(close + 1).starts_with(quote)) {
      cell.has_escapes = true;
      close = text_.find(quote, close + 2);
    }
    return close;
  }
  while (close != std::string_view::npos) {
    const std::size_t escape = text_.substr(0, close).find(dialect_.escape, at);
    if (escape == std::string_view::npos) break;
    cell.has_escapes = true;
    at = escape + 2;
    if (at > close) close = text_.find(quote, at);
  }
  return close;
}

std::optional<std::size_t> CsvScanner::take_quoted(std::size_t quote) {
  CsvCell cell{.quoted = true};
  const std::size_t close = find_close(quote + 1, cell);
  if (close == std::string_view::npos) {
    return complete_ ? std::nullopt : std::optional(text_.size());
  }
  const std::size_t end = skip_padding(close + 1);
  if (cell_end(end) != end) return std::nullopt;
  cell.text = text_.substr(quote + 1, close - quote - 1);
  add(cell);
  return end;
}

[[gnu::always_inline]] inline std::size_t CsvScanner::take_cells(std::size_t at) {
  for (std::size_t end = at;; at = end + 1) {
    const std::size_t first = skip_padding(at);
    if (first == text_.size() || text_[first] != quote_) {
      end = cell_end(first);
      add({.text = {text_.data() + at, end - at}});
    } else if (const auto quoted_end = take_quoted(first)) {
      end = *quoted_end;
    } else {
      row_.malformed = true;
      end = line_end(first);
    }
    if (end == text_.size() || text_[end] != delimiter_) return end;
  }
}

const CsvRow* CsvScanner::next() {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (at_ == text_.size()) return nullptr;
  const std::size_t begin =
      at_ + (text_.substr(at_).starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  row_.cells.clear();
  row_.cell_count = 0;
  row_.malformed = false;
  row_.is_comment = !dialect_.comment.empty() && text_.substr(begin).starts_with(dialect_.comment);
  const std::size_t end = row_.is_comment ? line_end(begin) : take_cells(begin);
  if (end == text_.size() && !complete_) return nullptr;
  row_.raw = text_.substr(begin, end - begin);
  at_ = std::min(end + (text_.substr(end).starts_with("\r\n") ? 2 : 1), text_.size());
  return &row_;
}

void CsvScanner::skip_unquoted_rows() {
  // Every line end before the next quote ends a row.
  const std::string_view rest = text_.substr(at_);
  const std::string_view unquoted = rest.substr(0, rest.find(dialect_.quote));
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  at_ += unquoted.rend() - std::find_if(unquoted.rbegin(), unquoted.rend(), is_line_end);
}

std::size_t last_csv_boundary(std::string_view text, const CsvDialect& dialect) {
  CsvScanner scanner(text, dialect, /*complete=*/false);
  // A quote means nothing in a comment.
  const bool is_indexed = can_be_indexed(dialect) && dialect.comment.empty();
  do {
    scanner.skip_unquoted_rows();
    if (const std::size_t at = scanner.position(); is_indexed) {
      scanner.move_to(at + measure_regular_rows(text.substr(at), dialect));
    }
  } while (scanner.next() != nullptr);
  return scanner.position();
}

}  // namespace skippr

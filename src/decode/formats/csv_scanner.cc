#include "decode/formats/csv_scanner.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"
#include "decode/formats/text_block.h"

namespace skippr {

std::string CsvCell::unescaped() const {
  if (!has_doubled_quotes) return std::string(text);
  std::string result;
  result.reserve(text.size());
  std::string_view rest = text;
  for (std::size_t quote = rest.find('"'); quote != std::string_view::npos;
       quote = rest.find('"')) {
    result += rest.substr(0, quote + 1);
    rest.remove_prefix(quote + 2);
  }
  return std::move(result += rest);
}

bool CsvRow::is_blank() const {
  // A lone "" is how a writer marks an empty value in a file of one column.
  if (malformed || (cells.size() == 1 && cells[0].quoted)) return false;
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
  if (const std::size_t skipped = at - block_;
      skipped < TextBlock::kSize && stops_ >> skipped != 0) {
    return at + std::countr_zero(stops_ >> skipped);
  }
  return cell_end_in_later_block(at);
}

std::size_t CsvScanner::cell_end_in_later_block(std::size_t at) {
  for (; at + TextBlock::kSize <= text_.size(); at += TextBlock::kSize) {
    block_ = at;
    stops_ = TextBlock({&text_[at], TextBlock::kSize}).find(delimiter_, '\n', '\r');
    if (stops_ != 0) return at + std::countr_zero(stops_);
  }
  const std::array stops = {delimiter_, '\n', '\r'};
  return std::min(text_.find_first_of(stops.data(), at, stops.size()), text_.size());
}

std::optional<std::size_t> CsvScanner::take_quoted(std::size_t quote) {
  CsvCell cell{.quoted = true};
  std::size_t close = text_.find('"', quote + 1);
  while (close != std::string_view::npos && text_.substr(close + 1).starts_with('"')) {
    cell.has_doubled_quotes = true;
    close = text_.find('"', close + 2);
  }
  if (close == std::string_view::npos) {
    return complete_ ? std::nullopt : std::optional(text_.size());
  }
  const std::size_t end = skip_padding(close + 1);
  if (cell_end(end) != end) return std::nullopt;
  cell.text = text_.substr(quote + 1, close - quote - 1);
  add(cell);
  return end;
}

const CsvRow* CsvScanner::next() {
  if (at_ == text_.size()) return nullptr;
  row_.cells.clear();
  row_.cell_count = 0;
  row_.malformed = false;
  std::size_t end = at_;
  for (std::size_t start = at_;; start = end + 1) {
    const std::size_t first = skip_padding(start);
    if (first == text_.size() || text_[first] != '"') {
      end = cell_end(first);
      add({.text = {text_.data() + start, end - start}});
    } else if (const auto quoted_end = take_quoted(first)) {
      end = *quoted_end;
    } else {
      row_.malformed = true;
      end = std::min(text_.find_first_of("\r\n", first), text_.size());
    }
    if (end == text_.size() || text_[end] != delimiter_) break;
  }
  if (end == text_.size() && !complete_) return nullptr;
  row_.raw = text_.substr(at_, end - at_);
  at_ = std::min(end + (text_.substr(end).starts_with("\r\n") ? 2 : 1), text_.size());
  return &row_;
}

void CsvScanner::skip_unquoted_rows() {
  // Every line end before the next quote ends a row.
  const std::string_view rest = text_.substr(at_);
  const std::string_view unquoted = rest.substr(0, rest.find('"'));
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  at_ += unquoted.rend() - std::find_if(unquoted.rbegin(), unquoted.rend(), is_line_end);
}

std::size_t last_csv_boundary(std::string_view text, char delimiter) {
  CsvScanner scanner(text, delimiter, /*complete=*/false);
  do {
    scanner.skip_unquoted_rows();
  } while (scanner.next() != nullptr);
  return scanner.position();
}

}  // namespace skippr

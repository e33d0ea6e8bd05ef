#include "decode/formats/csv_scanner.h"

#include <algorithm>

#include "base/text.h"

namespace skippr {

std::string CsvCell::unescaped() const {
  std::string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    result += text[index];
    if (has_doubled_quotes && text[index] == '"') ++index;
  }
  return result;
}

bool CsvRow::is_blank() const {
  // A lone "" is how a writer marks an empty value in a file of one column.
  if (malformed || (cells.size() == 1 && cells[0].quoted)) return false;
  return std::ranges::all_of(cells, [](const CsvCell& cell) { return trim(cell.text).empty(); });
}

std::size_t CsvScanner::skip_padding(std::size_t at) const {
  while (at < text_.size() && text_[at] == ' ' && delimiter_ != ' ') ++at;
  return at;
}

std::size_t CsvScanner::cell_end(std::size_t at) const {
  while (at < text_.size() && text_[at] != delimiter_ && text_[at] != '\n' && text_[at] != '\r')
    ++at;
  return at;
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
  row_.cells.push_back(cell);
  return end;
}

const CsvRow* CsvScanner::next() {
  if (at_ == text_.size()) return nullptr;
  row_.cells.clear();
  row_.malformed = false;
  std::size_t end = at_;
  for (std::size_t start = at_;; start = end + 1) {
    const std::size_t first = skip_padding(start);
    if (first == text_.size() || text_[first] != '"') {
      end = cell_end(first);
      row_.cells.push_back({.text = {text_.data() + start, end - start}});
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

std::size_t last_csv_boundary(std::string_view text, char delimiter) {
  // Every line end before the first quote ends a row.
  const std::size_t plain = text.substr(0, text.find('"')).find_last_of("\r\n") + 1;
  CsvScanner scanner(text.substr(plain), delimiter, /*complete=*/false);
  while (scanner.next() != nullptr) {
  }
  return plain + scanner.position();
}

}  // namespace skippr

#include "decode/left_out.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {

void LeftOut::add(std::string_view what, std::string_view raw) {
  constexpr std::size_t kQuoteWidth = 40;
  constexpr std::size_t kQuoteBytes = 8 * kQuoteWidth;
  if (const auto known = std::ranges::find(sorts, what, &Sort::what); known != sorts.end()) {
    ++known->rows;
    return;
  }
  sorts.emplace_back(std::string(what), 1,
                     abbreviate(printable(trim(raw).substr(0, kQuoteBytes)), kQuoteWidth));
}

void LeftOut::append(const LeftOut& later) {
  for (const Sort& sort : later.sorts) {
    if (const auto known = std::ranges::find(sorts, sort.what, &Sort::what); known != sorts.end()) {
      known->rows += sort.rows;
    } else {
      sorts.push_back(sort);
    }
  }
}

std::int64_t LeftOut::rows() const {
  std::int64_t rows = 0;
  for (const Sort& sort : sorts) rows += sort.rows;
  return rows;
}

std::string LeftOut::describe() const {
  std::string text;
  for (const auto& [what, rows, quote] : sorts) {
    text += (text.empty() ? "left out " : "; ") + what;
    if (!quote.empty()) text += fmt::format(" (\"{}\")", quote);
    if (rows > 1) text += fmt::format(" and {} more like it", with_commas(rows - 1));
  }
  return text;
}

}  // namespace skippr

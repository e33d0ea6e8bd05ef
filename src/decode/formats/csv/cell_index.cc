#include "decode/formats/csv/cell_index.h"

#include <algorithm>
#include <bit>

#include "decode/vectors/blocks.h"

namespace skippr {
namespace {

/// Calls `visit(base, stops, line_feeds)` with the ends of cells and of rows in each block, up to
/// the first irregular byte. False if there is one.
template <typename Cpu>
bool visit_blocks(std::string_view text, const CsvDialect& dialect, auto visit) {
  const char quote = dialect.quote;
  const char delimiter = dialect.delimiter;
  // Of the byte before the block: the first in all of its bits, and the others in their lowest.
  std::uint64_t was_inside = 0;
  std::uint64_t may_open = 1;
  std::uint64_t has_closed = 0;
  std::uint64_t had_return = 0;
  blocks::Block last;
  for (std::size_t base = 0; base < text.size(); base += blocks::kSize) {
    const std::string_view rest(text.begin() + base, text.end());
    const char* const block = blocks::first_of(rest, last);
    const std::uint64_t in_text = rest.size() < blocks::kSize ? (1ULL << rest.size()) - 1 : ~0ULL;
    const std::uint64_t quotes = quote != '\0' ? Cpu::find(block, quote) : 0;
    const std::uint64_t inside = Cpu::toggled(quotes) ^ was_inside;
    const std::uint64_t opening = quotes & inside;
    const std::uint64_t closing = quotes & ~inside;
    const std::uint64_t returns = Cpu::find(block, '\r') & ~inside;
    const std::uint64_t line_feeds = Cpu::find(block, '\n') & ~inside;
    const std::uint64_t stops = (Cpu::find(block, delimiter) & ~inside) | line_feeds;
    // A doubled quote closes and opens again.
    const std::uint64_t irregular = ((opening & ~((stops | closing) << 1U | may_open)) |
                                     ((closing << 1U | has_closed) & ~(stops | returns | opening)) |
                                     ((returns << 1U | had_return) & ~line_feeds)) &
                                    in_text;
    const std::uint64_t regular = ~irregular & (irregular - 1) & in_text;
    visit(base, stops & regular, line_feeds & regular);
    if (irregular != 0) return false;
    was_inside = 0 - (inside >> 63U);
    may_open = (stops | closing) >> 63U;
    has_closed = closing >> 63U;
    had_return = returns >> 63U;
  }
  return true;
}

}  // namespace

bool can_be_indexed(const CsvDialect& dialect) {
  return dialect.escape == '\0' && !dialect.is_sheet && dialect.quote != dialect.delimiter;
}

std::size_t measure_regular_rows(std::string_view text, const CsvDialect& dialect,
                                 Vectors vectors) {
  return blocks::run_with(vectors, [&]<typename Cpu>(Cpu) {
    std::size_t end = 0;
    visit_blocks<Cpu>(text, dialect,
                      [&](std::size_t base, std::uint64_t, std::uint64_t line_feeds) {
                        end = line_feeds != 0 ? base + std::bit_width(line_feeds) : end;
                      });
    return end;
  });
}

bool CellIndex::scan(std::string_view text) {
  if (const std::size_t needed = text.size() + blocks::kSize + 1; needed > capacity_) {
    capacity_ = std::bit_ceil(needed);
    stops_ =
        std::make_unique_for_overwrite<Positions::element_type[]>(capacity_);  // NOLINT(*-c-arrays)
    line_feeds_ =
        std::make_unique_for_overwrite<Positions::element_type[]>(capacity_);  // NOLINT(*-c-arrays)
  }
  text_ = text.data();
  stops_[0] = -1;
  std::size_t stop_count = 0;
  std::size_t lines = 0;
  const bool is_regular = blocks::run_with(vectors_, [&]<typename Cpu>(Cpu) {
    std::int32_t* stop = &stops_[1];
    std::int32_t* line_feed = line_feeds_.get();
    const bool reached_end = visit_blocks<Cpu>(
        text, dialect_, [&](std::size_t base, std::uint64_t stops, std::uint64_t line_feeds) {
          stop = Cpu::list(stops, static_cast<std::int32_t>(base), stop);
          line_feed = Cpu::list(line_feeds, static_cast<std::int32_t>(base), line_feed);
        });
    stop_count = stop - &stops_[1];
    lines = line_feed - line_feeds_.get();
    return reached_end;
  });
  const std::size_t most = std::min(lines, stop_count / width_);
  for (rows_ = 0; rows_ < most && stops_[(rows_ + 1) * width_] == line_feeds_[rows_];) ++rows_;
  return is_regular && rows_ == lines;
}

}  // namespace skippr

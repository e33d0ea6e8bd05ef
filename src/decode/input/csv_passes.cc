#include "decode/input/csv_passes.h"

#include <utility>

#include "base/stop.h"
#include "decode/formats/csv/quoting.h"

namespace skippr {

CsvPasses::CsvPasses(Access access, std::string_view head, bool complete, std::size_t data_offset)
    : access_(std::move(access)),
      head_rows_(head.substr(data_offset)),
      complete_(complete),
      data_offset_(data_offset) {}

std::string_view CsvPasses::finished_part(std::string_view text, const CsvDialect& dialect) const {
  const std::size_t whole = last_csv_boundary(text, dialect);
  return whole < text.size() && access_.is_being_written() ? text.substr(0, whole) : text;
}

TextWindow CsvPasses::open_rows() const {
  TextWindow text = access_.reopen();
  text.consume(text.fill(data_offset_).size());
  return text;
}

void CsvPasses::examine(QuotingTrial& trial) const {
  const auto examine_end = [&](std::string_view text) {
    text = finished_part(text, trial.verdict());
    trial.examine(text, text.size());
  };
  if (complete_) return examine_end(head_rows_);
  // A quote that stays open for the second half of a block is taken to be unclosed.
  constexpr std::size_t kBlockBytes = 8 * kTextHeadBytes;
  for (TextWindow text = open_rows(); !trial.is_decided();) {
    throw_if_stopped(access_.stop);
    const std::string_view block = text.fill(kBlockBytes);
    if (block.size() < kBlockBytes) return examine_end(block);
    text.consume(trial.examine(block, kBlockBytes / 2));
  }
}

void CsvPasses::visit_head(const CsvDialect& dialect, const Visit& visit) const {
  visit(complete_ ? finished_part(head_rows_, dialect)
                  : head_rows_.substr(0, last_csv_boundary(head_rows_, dialect)),
        static_cast<std::int64_t>(data_offset_), complete_);
}

void CsvPasses::visit_all(const CsvDialect& dialect, const Visit& visit) const {
  if (complete_) return visit_head(dialect, visit);
  constexpr std::size_t kBlockBytes = 4 * kTextHeadBytes;
  TextWindow text = open_rows();
  for (std::size_t size = kBlockBytes;;) {
    throw_if_stopped(access_.stop);
    const std::string_view block = text.fill(size);
    if (block.size() < size) return visit(finished_part(block, dialect), text.offset(), true);
    const std::size_t whole = last_csv_boundary(block, dialect);
    size = whole > 0 ? kBlockBytes : text.grow(size);
    visit(block.substr(0, whole), text.offset(), false);
    text.consume(whole);
  }
}

}  // namespace skippr

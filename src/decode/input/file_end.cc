#include "decode/input/file_end.h"

#include <algorithm>
#include <vector>

#include "decode/formats/csv/scanner.h"
#include "decode/formats/json_framer.h"

namespace skippr {
namespace {

struct Frame {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Otherwise it is broken or blank.
  bool is_row = false;

  bool operator==(const Frame&) const = default;
};

/// The records that begin before `limit`, if nothing follows `text`.
std::vector<Frame> frame(std::string_view text, std::size_t limit, const Framing& framing) {
  std::vector<Frame> frames;
  const auto add = [&](std::string_view record, bool is_row) {
    const auto begin = static_cast<std::size_t>(record.data() - text.data());
    frames.push_back({begin, begin + record.size(), is_row});
  };
  if (framing.csv != nullptr) {
    for (CsvScanner scanner(text, framing.csv->dialect, /*complete=*/true);
         scanner.position() < limit;) {
      const CsvRow& row = *scanner.next();
      add(row.raw, !row.malformed && !row.is_comment && !row.is_blank());
    }
  } else {
    JsonFramer framer(text, framing.json, framing.max_nesting, /*complete=*/true);
    while (framer.seek() && framer.position() < limit) {
      const std::string_view record = framer.take().value_or("");
      add(record, !framer.was_broken());
    }
  }
  return frames;
}

FileEnd divide_json_end(std::string_view text, const Framing& framing) {
  FileEnd end{.json = framing.json};
  end.whole = last_json_boundary(text, end.json, framing.max_nesting);
  JsonFramer framer(text.substr(end.whole), end.json, framing.max_nesting, /*complete=*/true);
  const std::size_t offset = end.whole;
  while (framer.seek()) {
    // A framer that knows of nothing after the text cannot end a record that might go on.
    JsonFramer open(text.substr(offset + framer.position()), framer.layout(), framing.max_nesting,
                    /*complete=*/false);
    const std::size_t begin = offset + framer.position();
    const bool may_go_on = !open.take();
    const std::string_view record = framer.take().value_or("");
    const bool has_line_end = record.end() != text.end();
    end.json = framer.layout();
    const bool is_opened = record.starts_with(framing.json.header ? '[' : '{');
    if (may_go_on && framer.was_broken() && (!has_line_end || is_opened)) {
      end.whole = begin;
      end.unfinished = text.size() - begin;
      break;
    }
    end.whole = offset + framer.position();
  }
  while (framer.seek()) framer.take();
  end.is_in_open_array = framer.layout().in_array;
  if (!end.json.arrays && end.unfinished == 0) end.whole = text.size();
  return end;
}

}  // namespace

FileEnd divide_end(std::string_view text, const Framing& framing) {
  if (framing.csv == nullptr) return divide_json_end(text, framing);
  const std::size_t whole = last_csv_boundary(text, framing.csv->dialect);
  return {whole, text.size() - whole};
}

std::optional<std::size_t> rejoin(std::string_view text, std::size_t unfinished,
                                  const Framing& framing) {
  const std::vector<Frame> before = frame(text.substr(0, unfinished), unfinished, framing);
  const std::vector<Frame> now = frame(text, unfinished, framing);
  const auto changed = std::ranges::mismatch(before, now).in1;
  if (changed == before.end()) return unfinished;
  if (std::ranges::any_of(changed, before.end(), &Frame::is_row)) return std::nullopt;
  return changed->begin;
}

}  // namespace skippr

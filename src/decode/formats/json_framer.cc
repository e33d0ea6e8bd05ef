#include "decode/formats/json_framer.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/text.h"
#include "decode/vectors/blocks.h"

namespace skippr {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_padding(char c) { return c == ' ' || c == '\t'; }
bool is_space(char c) { return is_padding(c) || is_line_end(c); }

template <typename Predicate>
std::size_t skip_while(std::string_view text, std::size_t at, Predicate predicate) {
  while (at < text.size() && predicate(text[at])) ++at;
  return at;
}

std::size_t line_end(std::string_view text, std::size_t at) {
  return skip_while(text, at, [](char c) { return !is_line_end(c); });
}

/// The position of the quote that closes the string opened at `at`, or of the line break or the
/// end of the text that comes first.
std::size_t string_end(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"' && !is_line_end(text[at]); ++at) {
    if (text[at] == '\\' && at + 1 < text.size() && !is_line_end(text[at + 1])) ++at;
  }
  return at;
}

/// The last character before `at` that is not white space, or kNone.
std::size_t last_mark_before(std::string_view text, std::size_t at) {
  while (at > 0 && is_space(text[at - 1])) --at;
  return at - 1;
}

/// Whether the line break at `at` is the first since something other than white space.
bool ends_line_with_text(std::string_view text, std::size_t at) {
  while (is_padding(text[at - 1])) --at;
  return !is_line_end(text[at - 1]);
}

}  // namespace

struct JsonFramer::Scan {
  enum class Verdict : std::uint8_t { kEnds, kBroken, kNeedsMore };

  Verdict verdict;
  std::size_t end = 0;

  static Scan ends_at(std::size_t position) { return {Verdict::kEnds, position}; }
  static Scan broken() { return {Verdict::kBroken}; }
};

bool JsonFramer::seek() {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";  // Left by concatenating files.
  constexpr char kRecordSeparator = '\x1e';                    // RFC 7464.
  for (; at_ < text_.size(); ++at_) {
    const char c = text_[at_];
    if (c == '{') return true;
    if (layout_.in_array ? c == ']' : c == '[' && layout_.arrays) {
      layout_.in_array = !layout_.in_array;
    } else if (text_.substr(at_).starts_with(kByteOrderMark)) {
      at_ += kByteOrderMark.size() - 1;
    } else if (!is_space(c) && c != ',' && c != kRecordSeparator) {
      return true;
    }
  }
  return false;
}

std::string_view JsonFramer::guess_line() const {
  if (text_[at_] != '{') return {};
  std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
  while (is_space(line.back())) line.remove_suffix(1);
  if (line.ends_with(',')) line.remove_suffix(1);
  return line.ends_with('}') ? line : std::string_view();
}

bool JsonFramer::try_to_skip(std::string_view object) {
  if (check_follower(at_ + object.size()).verdict != Scan::Verdict::kEnds) return false;
  skip(object);
  return true;
}

std::optional<std::string_view> JsonFramer::take() {
  Scan scan = scan_value();
  if (scan.verdict == Scan::Verdict::kEnds) scan = check_follower(scan.end);
  was_broken_ = scan.verdict == Scan::Verdict::kBroken;
  if (was_broken_) scan = end_of_broken_record();
  if (scan.verdict == Scan::Verdict::kNeedsMore) return std::nullopt;
  const std::string_view record = text_.substr(at_, scan.end - at_);
  at_ = scan.end;
  return record;
}

bool JsonFramer::filled_its_line(std::string_view record) const {
  const std::size_t next = skip_while(text_, at_, [](char c) { return is_padding(c) || c == ','; });
  const std::string_view rest = text_.substr(next);
  return (rest.starts_with('\n') || rest.starts_with("\r\n")) && !record.contains('\n');
}

bool JsonFramer::overran_its_element(std::string_view record) const {
  if (!layout_.in_array) return false;
  const std::size_t start = at_ - record.size();
  const std::size_t line_start = start - indent_before(start);
  const char before = line_start > 0 ? text_[line_start - 1] : '\n';
  // Where elements share a line, any later object on a broken one's line may be an element.
  const std::size_t shared_end =
      was_broken_ && (before == ',' || before == '[') ? line_end(record, 0) : 0;
  if (layout_.header) {
    const std::string_view shared = record.substr(0, shared_end);
    return shared.contains("],[") || shared.contains("], [");
  }
  // Elsewhere, only one that is in no list. Quotes cannot be trusted, so they are not followed.
  std::vector<int> open_lists = {0};  // Directly in each open object.
  int lists = 0;
  for (std::size_t at = 0; at < record.size(); ++at) {
    const char c = record[at];
    if (c == '{') {
      const std::size_t mark = last_mark_before(record, at);
      const bool follows_comma = mark != kNone && record[mark] == ',';
      const bool has_key = record.substr(skip_while(record, at + 1, is_space)).starts_with('"');
      if (follows_comma && (at < shared_end || (lists == 0 && has_key))) return true;
      open_lists.push_back(0);
    } else if (c == '}' && open_lists.size() > 1) {
      lists -= open_lists.back();
      open_lists.pop_back();
    } else if (c == '[' || (c == ']' && open_lists.back() > 0)) {
      const int step = c == '[' ? 1 : -1;
      open_lists.back() += step;
      lists += step;
    }
  }
  return false;
}

JsonFramer::Scan JsonFramer::ran_out() const {
  return complete_ ? Scan::broken() : Scan{Scan::Verdict::kNeedsMore};
}

JsonFramer::Scan JsonFramer::scan_value() const {
  const char first = text_[at_];
  if (first == '{' || first == '[') return scan_container();
  if (!layout_.in_array) return Scan::broken();
  if (first != '"') {
    return Scan::ends_at(
        skip_while(text_, at_ + 1, [](char c) { return c != ',' && c != ']' && !is_line_end(c); }));
  }
  const std::size_t quote = string_end(text_, at_);
  if (quote == text_.size()) return ran_out();
  return text_[quote] == '"' ? Scan::ends_at(quote + 1) : Scan::broken();
}

JsonFramer::Scan JsonFramer::scan_container() const {
  return blocks::run_with(widest_vectors(), [this](auto cpu) { return scan_container(cpu); });
}

JsonFramer::Scan JsonFramer::scan_container(auto cpu) const {
  int depth = 0;
  bool in_string = false;
  blocks::Block last;
  for (std::size_t start = at_; start < text_.size();) {
    const char* const block = blocks::first_of(text_.substr(start), last);
    const auto find = [&](auto... wanted) { return (cpu.find(block, wanted) | ...); };
    const std::uint64_t quoted = cpu.toggled(find('"')) ^ (in_string ? ~std::uint64_t{0} : 0);
    std::uint64_t marks =
        (find('{', '[', '}', ']') & ~quoted) | find('\n', '\r') | (find('\\') & quoted);
    std::size_t next = start + blocks::kSize;
    in_string = quoted >> 63U != 0;
    for (; marks != 0; marks &= marks - 1) {
      const std::size_t at = start + std::countr_zero(marks);
      const char mark = text_[at];
      if (mark == '\\') {
        // What follows may be a quote that was counted, so the block starts again after it.
        next = at + (at + 1 < text_.size() && !is_line_end(text_[at + 1]) ? 2 : 1);
        in_string = true;
        break;
      }
      if (!is_line_end(mark)) {
        depth += mark == '{' || mark == '[' ? 1 : -1;
        if (depth == 0) return Scan::ends_at(at + 1);
      } else if ((quoted >> (at - start) & 1U) != 0 || depth > max_nesting_ ||
                 (ends_line_with_text(text_, at) && opens_next_record(at))) {
        return Scan::broken();
      }
    }
    start = next;
  }
  return ran_out();
}

/// Whether a record begins after `line_break` that cannot belong to the unfinished record.
[[gnu::noinline]] bool JsonFramer::opens_next_record(std::size_t line_break) const {
  const std::size_t next = skip_while(text_, line_break, is_space);
  if (next == text_.size()) return false;
  const bool is_row = text_[next] == '[' && is_at_row();
  if (text_[next] != '{' && !is_row) return false;
  const std::size_t indent = indent_before(next);
  const char previous = text_[last_mark_before(text_, line_break)];
  if (previous != ',' && previous != '[' && previous != ':') return indent <= indent_before(at_);
  // In an array, an element that lost its end is followed by `,` and the next one, level with it.
  const std::size_t inside = at_ + (is_row ? 1 : 0);
  return (layout_.in_array || is_row) && previous == ',' && indent == indent_before(at_) &&
         line_break == line_end(text_, at_) && line_break > at_ + 1 &&
         !text_.substr(inside, line_break - inside).contains('[');
}

/// A balanced value followed by stray text is part of something broken, not a record.
JsonFramer::Scan JsonFramer::check_follower(std::size_t end) const {
  std::size_t next = skip_while(text_, end, is_padding);
  const bool comma = next < text_.size() && text_[next] == ',';
  if (comma && layout_.in_array) return Scan::ends_at(end);
  if (comma) next = skip_while(text_, next + 1, is_padding);
  if (next == text_.size()) return complete_ ? Scan::ends_at(end) : ran_out();
  const char c = text_[next];
  const bool fits = is_line_end(c) || c == '{' || c == '\xef' ||
                    (layout_.in_array ? c == ']' : c == '[' && is_at_row());
  return fits ? Scan::ends_at(end) : Scan::broken();
}

JsonFramer::Scan JsonFramer::end_of_broken_record() const {
  const bool is_container = text_[at_] == '{' || text_[at_] == '[';
  const std::size_t indent = indent_before(at_);
  // A row that has more on its first line is not closed on a line of its own, but its array may be.
  const char closer = is_at_row() && line_end(text_, at_) == at_ + 1 ? ']' : '}';
  for (std::size_t end = line_end(text_, at_);;) {
    const std::size_t next = skip_while(text_, end, is_space);
    if (next == text_.size()) return complete_ ? Scan::ends_at(end) : ran_out();
    const bool closes = text_[next] == closer && indent_before(next) == indent;
    if (!is_container || (!closes && indent_before(next) <= indent)) return Scan::ends_at(end);
    if (closes) return Scan::ends_at(next + 1);
    end = line_end(text_, next);
  }
}

std::size_t JsonFramer::indent_before(std::size_t position) const {
  std::size_t start = position;
  while (start > 0 && is_padding(text_[start - 1])) --start;
  return position - start;
}

std::size_t last_json_boundary(std::string_view text, JsonShape& layout, int max_nesting) {
  // No record goes on where a line that ends in `}` is followed by one that starts with `{`.
  for (std::size_t at = layout.arrays ? kNone : text.rfind("\n{"); at != kNone && at > 0;
       at = text.rfind("\n{", at - 1)) {
    const std::size_t mark = last_mark_before(text, at);
    if (mark != kNone && text[mark] == '}') return at + 1;
  }
  JsonFramer framer(text, layout, max_nesting, /*complete=*/false);
  std::size_t boundary = 0;
  while (framer.seek() && framer.take()) {
    boundary = framer.position();
    layout = framer.layout();
  }
  if (boundary == 0 && trim(text).empty()) return text.find_last_of("\r\n") + 1;
  return boundary;
}

bool holds_json_arrays(std::string_view head) {
  head = trim(head);
  // A comment or a code fence above the array costs only its own line.
  while (head.starts_with('#') || head.starts_with("//") || head.starts_with("```")) {
    head = trim(head.substr(line_end(head, 0)));
  }
  if (!head.starts_with('[')) return false;
  // Unless that is just a stray first line above JSON Lines.
  const std::size_t end = line_end(head, 0);
  const std::size_t next = skip_while(head, end, is_space);
  const char last = head[last_mark_before(head, end)];
  const bool goes_on = last == '[' || last == ',' || last == '}' || last == ':';
  return goes_on || next == head.size() || head[next] != '{' || head.substr(0, end).contains('{');
}

}  // namespace skippr

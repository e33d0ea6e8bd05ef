#include "decode/direct/json_writer.h"

#include <algorithm>
#include <charconv>

#include <simdutf.h>

#include "decode/columns/row_writer.h"
#include "decode/direct/plain_number.h"
#include "decode/formats/json_framer.h"
#include "decode/values/dates.h"
#include "decode/values/numbers.h"

// Each loop, value and closing bracket first checks that it starts inside the text. No step reads
// more than kTextPadding beyond such a check.

namespace skippr {
namespace {

static_assert(PlainNumber::kMaxScanned + 4 <= kTextPadding);

using blocks::Avx2;

constexpr int kHalf = blocks::kSize / 2;

/// How many of the next kHalf characters stand for themselves in a string.
int count_unescaped(const char* at) {
  return std::countr_zero(static_cast<std::uint32_t>(Avx2::find_json_marks_in_half(at)));
}

bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

bool ends_value(char c) { return c == ',' || c == '}' || c == ']' || is_json_space(c); }

bool has_word(const char* at, const char* word) {
  return words::load<std::uint32_t>(at) == words::load<std::uint32_t>(word);
}

/// Takes `\u20ac`.
bool take_code_unit(const char*& at, char16_t& unit) {
  std::uint16_t number = 0;
  if (at[0] != '\\' || at[1] != 'u' || std::from_chars(at + 2, at + 6, number, 16).ptr != at + 6) {
    return false;
  }
  unit = number;
  at += 6;
  return true;
}

/// `at` is at the backslash.
[[gnu::noinline]] const char* copy_escape(const char* at, GrowingBytes& out) {
  static constexpr auto kMeanings = [] {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    std::array<char, 256> meanings{};
    for (std::size_t index = 0; index < kLetters.size(); ++index) {
      meanings[kLetters[index]] = "\"\\/\b\f\n\r\t"[index];
    }
    return meanings;
  }();
  if (const char meaning = kMeanings[static_cast<unsigned char>(at[1])]) {
    out.append_value(meaning);
    return at + 2;
  }
  std::array<char16_t, 2> units{};
  if (!take_code_unit(at, units[0])) return nullptr;
  const bool is_pair = units[0] >= 0xd800 && units[0] < 0xdc00;
  if (is_pair && !take_code_unit(at, units[1])) return nullptr;
  const std::size_t size = simdutf::convert_utf16_to_utf8(units.data(), is_pair ? 2 : 1,
                                                          reinterpret_cast<char*>(out.spare(4)));
  out.resize(out.size() + static_cast<std::int64_t>(size));
  return size > 0 ? at : nullptr;
}

}  // namespace

DirectJsonWriter::DirectJsonWriter(std::string_view text, const Limits& limits)
    : text_(text),
      max_nesting_(limits.max_nesting),
      longest_record_(limits.max_record_values() * 2),  // A shorter one cannot have too many.
      checked_(text.data()) {}

inline const char* DirectJsonWriter::skip_space(const char* at) const {
  if (static_cast<unsigned char>(*at) > ' ') [[likely]] {
    return at;
  }
  if (*at == ' ' && static_cast<unsigned char>(at[1]) > ' ') return at + 1;
  while (at < text_.end() && is_json_space(*at))
    at += 1 + std::countr_one(Avx2::find_in_half(at + 1, ' '));
  return at;
}

/// Moves `at` past white space, and past any comma in it.
inline bool DirectJsonWriter::take_comma(const char*& at) const {
  if (*at != ',') {
    at = skip_space(at);
    if (*at != ',') return false;
  }
  at = skip_space(at + 1);
  return true;
}

/// `at` is past the opening quote.
inline const char* DirectJsonWriter::copy_string(const char* at, GrowingBytes& out) const {
  while (at <= text_.end()) {
    const int plain = count_unescaped(at);
    Avx2::copy_half(at, out.spare(kHalf));
    out.resize(out.size() + plain);
    if (plain == kHalf) {
      at += kHalf;
      continue;
    }
    at += plain;
    if (*at == '"') [[likely]] {
      return at + 1;
    }
    at = *at == '\\' ? copy_escape(at, out) : nullptr;
    if (at == nullptr) break;
  }
  return nullptr;
}

/// `content` lasts until the next call.
inline const char* DirectJsonWriter::read_string(const char* at, std::string_view& content) {
  const int plain = count_unescaped(++at);
  if (at[plain] == '"') [[likely]] {
    content = {at, at + plain};
    return at + plain + 1;
  }
  unescaped_.resize(0);
  at = copy_string(at, unescaped_);
  content = {reinterpret_cast<const char*>(unescaped_.data()),
             static_cast<std::size_t>(unescaped_.size())};
  return at;
}

inline const char* DirectJsonWriter::write_string(Column& column, const char* at) {
  at = copy_string(at + 1, column.buffer.bytes());
  if (at == nullptr) [[unlikely]] {
    column.buffer.drop_bytes();
  } else {
    column.buffer.end_bytes();
  }
  return at;
}

inline const char* DirectJsonWriter::write_time(Column& column, const char* at) {
  std::string_view text;
  const char* const end = read_string(at, text);
  Node time;
  if (end == nullptr || !column.field->spelling.date_format.empty() || !read_iso_time(text, time) ||
      time.kind() != column.type.kind) {
    return write_by_rules(column, at);
  }
  column.buffer.append_time(time.integer);
  cut_times_ += time.lossy ? 1 : 0;
  return end;
}

[[gnu::noinline, gnu::flatten, SKIPPR_AVX2]] const char* DirectJsonWriter::write_by_rules(
    Column& column, const char* at) {
  Node value;
  const char* end = nullptr;
  if (*at == '"') {
    value.type.kind = Kind::kString;
    value.form = Form::kString;
    end = read_string(at, value.text);
  } else if (*at != '{' && *at != '[') {
    end = std::find_if(at, text_.end(), ends_value);
    if (!read_number({at, end}, value)) return nullptr;
  }
  if (end == nullptr) return nullptr;
  const RowWriter::Fit fit = writer_->try_to_append(column, value);
  cut_times_ += fit == RowWriter::Fit::kCutTime ? 1 : 0;
  return fit == RowWriter::Fit::kNone ? nullptr : end;
}

inline const char* DirectJsonWriter::write_value(Column& column, const char* at, int depth) {
  if (at >= text_.end()) return nullptr;
  PlainNumber number;
  switch (column.type.kind) {
    case Kind::kString:
      if (*at == '"') return write_string(column, at);
      break;
    case Kind::kLong:
      if (const char* end = number.scan_whole(at);
          end != nullptr && number.append_to_longs(column)) {
        return end;
      }
      break;
    case Kind::kDouble:
      if (const char* end = number.scan(at, '.');
          end != nullptr && number.append_to_doubles(column)) {
        return end;
      }
      break;
    case Kind::kBoolean: {
      // The two words take the same branches.
      const int is_false = *at == 'f' ? 1 : 0;
      if (!has_word(at + is_false, &"truealse"[4 * is_false])) break;
      column.buffer.append(static_cast<std::uint8_t>(1 - is_false));
      return at + 4 + is_false;
    }
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      if (*at == '"') return write_time(column, at);
      break;
    case Kind::kStruct:
      if (*at == '{') return write_object(column, at, depth + 1);
      break;
    case Kind::kList:
      if (*at == '[') return write_list(column, at, depth + 1);
      break;
    default: break;
  }
  if (!has_word(at, "null")) return write_by_rules(column, at);
  column.buffer.append_null();
  return at + 4;
}

/// Moves `at` past the key and its colon.
[[gnu::noinline, gnu::flatten, SKIPPR_AVX2]] std::uint32_t DirectJsonWriter::find_member(
    Column& column, const char*& at, std::uint32_t& previous) {
  std::string_view key;
  at = *at == '"' ? read_string(at, key) : nullptr;
  if (at == nullptr) return MemberIndex::kUnknown;
  at = skip_space(at);
  return *at++ == ':' ? column.keys.find(key, previous) : MemberIndex::kUnknown;
}

[[gnu::noinline, gnu::flatten, SKIPPR_AVX2]] const char* DirectJsonWriter::write_object(
    Column& column, const char* at, int depth) {
  if (depth > max_nesting_) return nullptr;
  writer_->note_object(column);
  const std::int64_t row = column.buffer.length();
  std::uint32_t previous = MemberIndex::kStart;
  at = skip_space(at + 1);
  for (bool has_more = *at != '}'; has_more;) {
    if (at >= text_.end()) return nullptr;
    const std::uint32_t guess = column.keys.successor_of(previous);
    const MemberIndex::Slot& likeliest = column.keys.slot(guess);
    std::uint32_t position = likeliest.member;
    if (std::countr_one(Avx2::compare_halves(at, likeliest.json.data())) >= likeliest.json_size)
        [[likely]] {
      at += likeliest.json_size;
      previous = guess;
    } else {
      // Copies, so that the originals can stay in registers.
      auto [key, slot] = std::pair(at, previous);
      position = find_member(column, key, slot);
      at = key;
      previous = slot;
    }
    if (position >= MemberIndex::kDropped) return nullptr;
    Column& member = column.children[position];
    if (member.buffer.length() != row) {
      if (member.buffer.length() > row) return nullptr;
      member.buffer.pad_to(row);
    }
    at = write_value(member, skip_space(at), depth);
    if (at == nullptr) return nullptr;
    has_more = take_comma(at);
  }
  if (at >= text_.end() || *at != '}') return nullptr;
  column.buffer.append_present();
  return at + 1;
}

[[gnu::noinline, gnu::flatten, SKIPPR_AVX2]] const char* DirectJsonWriter::write_list(
    Column& column, const char* at, int depth) {
  if (depth > max_nesting_ || !column.stored) return nullptr;
  Column& element = column.children.front();
  at = skip_space(at + 1);
  for (bool has_more = *at != ']'; has_more;) {
    at = write_value(element, at, depth);
    if (at == nullptr) return nullptr;
    has_more = take_comma(at);
  }
  if (at >= text_.end() || *at != ']') return nullptr;
  column.buffer.append(static_cast<std::int32_t>(element.buffer.length()));
  return at + 1;
}

/// It looks ahead, which also brings the next records into the cache.
bool DirectJsonWriter::is_utf8(std::string_view record) {
  constexpr std::size_t kAheadBytes = 16 << 10;
  if (record.end() <= checked_) return true;
  const std::size_t size =
      std::min<std::size_t>(record.size() + kAheadBytes, text_.end() - record.begin());
  checked_ = record.begin() + simdutf::validate_utf8_with_errors(record.begin(), size).count;
  return record.end() <= checked_;
}

DirectRuns::Run DirectJsonWriter::write(JsonFramer& framer, RowWriter& writer) {
  writer_ = &writer;
  const std::size_t first = framer.position();
  // The first run ends early, so that the columns can be sized from it.
  const std::size_t early = text_.size() / 32;
  const std::size_t last = first < early ? early : text_.size();
  DirectRuns::Run run;
  while (writer.room() > 0 && framer.position() < last) {
    run.is_blocked = !framer.seek() || text_[framer.position()] != '{';
    if (run.is_blocked) break;
    const char* const begin = &text_[framer.position()];
    cut_times_ = 0;
    const char* const end = write_object(writer.root(), begin, 1);
    const std::string_view record(begin, end != nullptr ? end : begin);
    run.is_blocked = record.empty() || record.size() > longest_record_ || !is_utf8(record) ||
                     !framer.try_to_skip(record);
    if (run.is_blocked) {
      writer.roll_back();
      break;
    }
    writer.keep_rows(1, cut_times_);
    ++run.records;
  }
  run.is_blocked |= framer.position() == text_.size();
  run.raw = text_.substr(first, framer.position() - first);
  return run;
}

}  // namespace skippr

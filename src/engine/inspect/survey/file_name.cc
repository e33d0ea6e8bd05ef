#include "engine/inspect/survey/file_name.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "engine/inspect/survey/name_words.h"
#include "io/compression.h"
#include "schema/names.h"
#include "sources/common/file_path.h"

namespace skippr {
namespace {

constexpr std::string_view kUuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr std::string_view kAnyDigit = "[0-9]";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_hex(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
bool is_beyond_ascii(char c) { return static_cast<unsigned char>(c) > 0x7f; }
bool is_in_token(char c) {
  return is_digit(c) || is_lower(c) || (c >= 'A' && c <= 'Z') || is_beyond_ascii(c);
}

/// The start of `text`, as far as `test` says of each byte what it says of the first.
std::string_view leading_run(std::string_view text, bool (*test)(char)) {
  return {text.begin(), std::ranges::find(text, !test(text.front()), test)};
}

bool starts_with_uuid(std::string_view text) {
  const auto fits = [](char shape, char c) { return shape == '-' ? c == '-' : is_hex(c); };
  return std::ranges::equal(kUuidShape, text.substr(0, kUuidShape.size()), fits);
}

bool is_hash(std::string_view token) {
  constexpr std::size_t kShortest = 8;
  return token.size() >= kShortest && std::ranges::all_of(token, is_hex) &&
         leading_run(token, is_digit) != token;
}

bool starts_with_year(std::string_view digits) {
  return digits.size() >= 4 && (digits.starts_with("19") || digits.starts_with("20"));
}

/// DynamoDB names a file with 26 digits of base 32, and CloudTrail ends its name with 16 letters
/// and digits after the time. No looser test could tell those from `SalesByRegionEMEA`.
bool is_aws_id(std::string_view token, std::string_view before) {
  const auto is_base32 = [](char c) { return is_lower(c) || (c >= '2' && c <= '7'); };
  if (token.size() == 16) return before.contains("_CloudTrail") && before.ends_with("Z_");
  return token.size() == 26 && std::ranges::all_of(token, is_base32) &&
         std::ranges::any_of(token, is_digit);
}

/// The length of a region of AWS, such as `eu-west-1`, that `text` starts with; or 0.
std::size_t region_size(std::string_view text) {
  constexpr auto kAreas =
      std::to_array<std::string_view>({"af-", "ap-", "ca-", "eu-", "me-", "sa-", "us-"});
  constexpr auto kSides = std::to_array<std::string_view>(
      {"central-", "east-", "north-", "northeast-", "south-", "southeast-", "west-"});
  if (!std::ranges::contains(kAreas, text.substr(0, 3))) return 0;
  const std::size_t digit = text.find('-', 3) + 1;
  const bool fits = digit > 0 && digit < text.size() &&
                    std::ranges::contains(kSides, text.substr(3, digit - 3)) &&
                    is_digit(text[digit]) &&
                    leading_run(text.substr(digit), is_in_token).size() == 1;
  return fits ? digit + 1 : 0;
}

bool is_month(std::string_view word) {
  return word == "sept" || std::ranges::any_of(kMonthNames, [&](std::string_view month) {
           return word == month || word == month.substr(0, kShortMonthSize);
         });
}

/// These say nothing when a number follows. `part.csv` may well hold parts.
bool counts_parts(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"part", "pt", "chunk", "batch", "shard", "page", "week", "wk", "fy"});
  return std::ranges::contains(kWords, word);
}

/// As in `v2`, `Q1`, `c000` and `20310301T0930Z`.
bool marks_number(std::string_view word) {
  return word.size() == 1 && std::string_view("chpqtvwz").contains(word);
}

/// These say nothing when they are all of a name. In `black_friday` they do.
bool is_label(std::string_view stem) {
  return names_slice(stem) || (stem.size() == 1 && !is_digit(stem.front()));
}

/// As in `co2`, `s3` and `b2b`, but not in `v2` or `sales2`.
bool is_spelt_with_digit(std::string_view token) {
  const auto digit = std::ranges::find_if(token, is_digit);
  const std::string before = ascii_lower({token.begin(), digit});
  return token.size() > 1 && std::ranges::count_if(token, is_digit) == 1 && before.size() <= 2 &&
         !marks_number(before) && !counts_parts(before);
}

}  // namespace

std::string literal_glob(std::string_view text) {
  const bool is_utf8 = escape_invalid_utf8(text) == text;
  std::string glob;
  for (const char c : ascii_lower(text)) {
    if (c == '*' || c == '?' || c == '[') {
      glob += {'[', c, ']'};
    } else if (c == '\\') {
      glob += {c, c};
    } else {
      const bool is_printable = is_beyond_ascii(c) ? is_utf8 : c >= ' ' && c <= '~';
      glob += is_printable ? c : '?';
    }
  }
  return glob;
}

FileName::FileName(std::string_view name, bool is_folder) : stem_(name) {
  if (const std::size_t sign = name.find('='); is_folder && sign != std::string_view::npos) {
    add(Kind::kFiller, name.substr(0, sign + 1));
    add(Kind::kAny, name.substr(sign + 1));
    return;
  }
  if (!is_folder) {
    const std::string_view inner = without_compression_extension(name);
    const std::size_t dot = inner.rfind('.');
    const bool has_own = dot != std::string_view::npos && starts_with_letter(extension_of(name));
    // Parquet files name their codec first, as in `a.snappy.parquet`.
    stem_ = has_own ? without_compression_extension(inner.substr(0, dot)) : inner;
    extension_ = inner.substr(stem_.size());
    has_extension_ = stem_ != name;
  }
  add_pieces();
}

void FileName::add_pieces() {
  if (is_label(ascii_lower(stem_))) return add(Kind::kFiller, stem_);
  for (std::string_view rest = stem_; !rest.empty();) {
    const std::size_t id_size = starts_with_uuid(rest) ? kUuidShape.size() : region_size(rest);
    const auto token = id_size > 0 ? rest.substr(0, id_size) : leading_run(rest, is_in_token);
    rest.remove_prefix(token.size());
    const bool is_before_number = rest.size() > 1 && is_digit(rest[1]);
    if (id_size > 0 || is_hash(token) || is_aws_id(token, {stem_.begin(), token.begin()})) {
      add(Kind::kAny, token);
    } else if (!is_in_token(token.front())) {
      add(Kind::kFiller, token);
    } else if (is_before_number && counts_parts(ascii_lower(token))) {
      add(Kind::kFiller, token);
      is_serial_ = true;
    } else {
      add_token(token);
    }
  }
}

void FileName::add_token(std::string_view token) {
  if (is_spelt_with_digit(token)) return add(Kind::kWord, token);
  const bool has_number = std::ranges::any_of(token, is_digit);
  while (!token.empty()) {
    const std::string_view run = leading_run(token, is_digit);
    token.remove_prefix(run.size());
    const std::string word = ascii_lower(run);
    if (is_digit(run.front())) {
      add(Kind::kNumber, run);
    } else if (has_number && (marks_number(word) || counts_parts(word))) {
      add(Kind::kFiller, run);
      is_serial_ |= counts_parts(word);
    } else {
      add(is_month(word) ? Kind::kMonth : Kind::kWord, run);
    }
  }
}

void FileName::add(Kind kind, std::string_view text) {
  pieces_.push_back({kind, text});
  is_serial_ |= kind == Kind::kMonth || kind == Kind::kAny || starts_with_year(text);
}

std::string FileName::subject() const {
  std::string words;
  for (const Piece& piece : pieces_) {
    if (piece.kind == Kind::kWord) words.append(piece.text) += ' ';
  }
  return table_name(escape_invalid_utf8(words));
}

std::string FileName::stem() const { return table_name(escape_invalid_utf8(stem_)); }

std::string FileName::loose_glob() const {
  std::string glob;
  // One star stands for all between two words, but for the filler just before the second.
  std::string_view filler;
  for (const auto& [kind, text] : pieces_) {
    const bool is_open = glob.ends_with('*');
    if (kind == Kind::kWord) {
      glob += literal_glob(is_open ? filler : "") + literal_glob(text);
    } else if (kind == Kind::kFiller && !is_open) {
      glob += literal_glob(text);
    } else if (!is_open) {
      glob.append(kind == Kind::kNumber ? kAnyDigit : "") += '*';
    }
    filler = kind == Kind::kFiller ? text : "";
  }
  return has_extension_ && !glob.ends_with('*') ? glob + ".*" : glob;
}

std::string FileName::strict_glob(std::string_view month) const {
  std::string glob;
  for (const auto& [kind, text] : pieces_) {
    switch (kind) {
      case Kind::kNumber:
        glob.append_range(std::views::repeat(kAnyDigit, text.size()) | std::views::join);
        break;
      case Kind::kMonth: glob.append(month) += '*'; break;
      case Kind::kAny:
        for (const char c : text) glob += c == '-' ? c : '?';
        break;
      default: glob += literal_glob(text);
    }
  }
  glob += literal_glob(extension_);
  return has_extension_ && !glob.ends_with('*') ? glob + '*' : glob;
}

std::vector<FileName> names_along(std::string_view path) {
  std::vector<FileName> names;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part);
    const bool is_last = part.end() == path.end();
    names.emplace_back(name, !is_last && kind_by_name(name) != NameKind::kArchive);
  }
  return names;
}

}  // namespace skippr

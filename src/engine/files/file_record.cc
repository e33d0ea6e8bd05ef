#include "engine/files/file_record.h"

#include <charconv>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/text.h"

namespace skippr {
namespace {

/// A cursor is the bytes and their checksum, the reader's state in any number of words, and then
/// the rest, which format version 3 did not have.
constexpr std::size_t kWordsBeforeState = 2;
constexpr std::size_t kWordsAfterState = 8;
constexpr std::size_t kWordsInVersion3 = 4;

bool read(std::string_view word, auto& number) {
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end();
}

/// What only some files have follows their flags, each after a `;` and a letter.
std::string spell_extras(const FileRecord& record) {
  std::string text = record.is_routed ? ";t" : "";
  if (record.path_digest) text += fmt::format(";p{}", *record.path_digest);
  if (!record.encoding.empty()) text += ";e" + record.encoding;
  std::erase(text, ' ');
  return text;
}

void read_extra(std::string_view extra, FileRecord& record) {
  if (extra == "t") record.is_routed = true;
  if (extra.starts_with('p')) read(extra.substr(1), record.path_digest.emplace());
  if (extra.starts_with('e')) record.encoding = extra.substr(1);
}

}  // namespace

std::uint64_t digest_of(std::span<const PathField> fields) {
  // A sum, since the order of the folders means nothing.
  std::uint64_t digest = 0;
  for (const auto& [key, value] : fields)
    digest += Checksum::of(fmt::format("{}{}{}", key, '\0', value.value_or("")));
  return digest;
}

std::string to_cursor(const FileRecord& record) {
  const ReadPosition& position = record.position;
  return fmt::format("{} {} {} {} {} {:d}{:d}{:d}{}{} {} {} {} {} {}", position.bytes,
                     position.checksum, position.state, position.head, record.id,
                     record.has_records, record.has_unknown_rows, record.has_overwritten_rows,
                     record.has_overtaken ? "1" : "", spell_extras(record), record.stream,
                     record.stream_by_path, record.rewritten.bytes, record.rewritten.checksum,
                     record.rewritten.head);
}

std::optional<FileRecord> parse_file_record(std::string_view cursor) {
  std::vector<std::string> words = split(cursor, ' ');
  const std::size_t later_words = words.size() == kWordsInVersion3 ? 0 : kWordsAfterState;
  FileRecord record{.has_records = true, .has_unknown_rows = true};
  ReadPosition& position = record.position;
  if (words.size() <= kWordsBeforeState + later_words || !read(words[0], position.bytes) ||
      !read(words[1], position.checksum)) {
    return std::nullopt;
  }
  const std::span rest = std::span(words).last(later_words);
  const std::span state =
      std::span(words).first(words.size() - later_words).subspan(kWordsBeforeState);
  position.state = fmt::format("{}", fmt::join(state, " "));
  if (rest.empty()) return record;
  const std::vector<std::string> extras = split(rest[2], ';');
  const std::string& flags = extras.front();
  for (const std::string& extra : extras) read_extra(extra, record);
  if (!read(rest[0], position.head) || !read(rest[1], record.id) || flags.size() < 3 ||
      !read(rest[5], record.rewritten.bytes) || !read(rest[6], record.rewritten.checksum) ||
      !read(rest[7], record.rewritten.head)) {
    return std::nullopt;
  }
  record.has_records = flags[0] == '1';
  record.has_unknown_rows = flags[1] == '1';
  record.has_overwritten_rows = flags[2] == '1';
  record.has_overtaken = flags.size() > 3;
  record.stream = std::move(rest[3]);
  record.stream_by_path = std::move(rest[4]);
  return record;
}

std::optional<FileRecord> record_of(std::string_view key, const SourcePosition& position) {
  if (key.starts_with("skippr://") && !key.starts_with(kDisplacedPrefix)) return std::nullopt;
  return parse_file_record(position.cursor);
}

}  // namespace skippr

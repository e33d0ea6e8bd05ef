#include "engine/files/file_record.h"

#include <charconv>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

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

}  // namespace

std::string to_cursor(const FileRecord& record) {
  const ReadPosition& position = record.position;
  return fmt::format("{} {} {} {} {} {:d}{:d}{:d}{} {} {} {} {} {}", position.bytes,
                     position.checksum, position.state, position.head, record.id,
                     record.has_records, record.has_unknown_rows, record.has_overwritten_rows,
                     record.has_overtaken ? "1" : "", record.stream, record.stream_by_path,
                     record.rewritten.bytes, record.rewritten.checksum, record.rewritten.head);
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
  const std::string& flags = rest[2];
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

}  // namespace skippr

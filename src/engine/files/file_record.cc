#include "engine/files/file_record.h"

#include <charconv>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {
namespace {

constexpr std::size_t kWordsInVersion3 = 4;
constexpr std::size_t kWords = 12;

bool read(std::string_view word, auto& number) {
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end();
}

}  // namespace

std::string to_cursor(const FileRecord& record) {
  const ReadPosition& position = record.position;
  return fmt::format("{} {} {} {:d} {} {} {:d}{:d}{:d}{} {} {} {} {} {}", position.bytes,
                     position.checksum, position.unfinished, position.in_array, position.head,
                     record.id, record.has_records, record.has_unknown_rows,
                     record.has_overwritten_rows, record.has_overtaken ? "1" : "", record.stream,
                     record.stream_by_path, record.rewritten.bytes, record.rewritten.checksum,
                     record.rewritten.head);
}

std::optional<FileRecord> parse_file_record(std::string_view cursor) {
  std::vector<std::string> words = split(cursor, ' ');
  FileRecord record{.has_records = true, .has_unknown_rows = true};
  ReadPosition& position = record.position;
  if ((words.size() != kWordsInVersion3 && words.size() != kWords) ||
      !read(words[0], position.bytes) || !read(words[1], position.checksum) ||
      !read(words[2], position.unfinished)) {
    return std::nullopt;
  }
  position.in_array = words[3] == "1";
  if (words.size() == kWordsInVersion3) return record;
  const std::string& flags = words[6];
  if (!read(words[4], position.head) || !read(words[5], record.id) || flags.size() < 3 ||
      !read(words[9], record.rewritten.bytes) || !read(words[10], record.rewritten.checksum) ||
      !read(words[11], record.rewritten.head)) {
    return std::nullopt;
  }
  record.has_records = flags[0] == '1';
  record.has_unknown_rows = flags[1] == '1';
  record.has_overwritten_rows = flags[2] == '1';
  record.has_overtaken = flags.size() > 3;
  record.stream = std::move(words[7]);
  record.stream_by_path = std::move(words[8]);
  return record;
}

}  // namespace skippr

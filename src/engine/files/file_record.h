#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "decode/input/file_reader.h"
#include "wal/journal.h"

namespace skippr {

/// Begins the key of a file that has gone, and whose path another known file has taken.
inline constexpr std::string_view kDisplacedPrefix = "skippr://gone/";

/// What the journal knows of one source file, as the cursor of its position.
struct FileRecord {
  ReadPosition position;
  /// The start of what the file has been rewritten to, while that has not been loaded.
  ReadPosition rewritten;
  /// As in SourceFile. A record from before format version 4 has none.
  std::int64_t id = 0;
  std::string stream;
  /// If the file has moved to a path that would give it another stream, that one.
  std::string stream_by_path;
  /// Anything has been read beyond a header.
  bool has_records = false;
  /// Some of its rows count under kUnknownFile.
  bool has_unknown_rows = false;
  /// Some are of content that has since been overwritten.
  bool has_overwritten_rows = false;
  /// Some were merged after those of a file that came later.
  bool has_overtaken = false;
  /// The source's `tables` chose its stream.
  bool is_routed = false;
  /// Of the path fields that its rows have, unless they never got any.
  std::optional<std::uint64_t> path_digest;
  /// The `encoding` key, as it was when the position was counted.
  std::string encoding;

  /// The stream that its path gave when it was last seen.
  const std::string& listed_stream() const {
    return stream_by_path.empty() ? stream : stream_by_path;
  }
};

/// For FileRecord::path_digest. It is 0 if there are none.
std::uint64_t digest_of(std::span<const PathField> fields);

std::string to_cursor(const FileRecord& record);

/// Nothing if the cursor is not a file's.
std::optional<FileRecord> parse_file_record(std::string_view cursor);

/// The same for any entry of the journal's positions.
std::optional<FileRecord> record_of(std::string_view key, const SourcePosition& position);

}  // namespace skippr

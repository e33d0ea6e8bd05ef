#include "engine/files/file_history.h"

namespace skippr {

std::string loaded_stream(const FileRules& rules, const std::string& key,
                          const FileRecord& record) {
  return record.stream.empty() ? rules.usual_stream_of(rules.path_of(key)) : record.stream;
}

PathHistory::PathHistory(const FileRules& rules, const SourcePositions& positions) {
  for (const auto& [key, position] : positions) {
    if (!key.contains('=')) continue;
    const std::optional<FileRecord> record = record_of(key, position);
    if (record && record->has_records && !record->path_digest &&
        !rules.path_of(key).fields().empty()) {
      streams_.insert(loaded_stream(rules, key, *record));
    }
  }
}

void follow_history(const FileRules& rules, std::span<SourceFile> files,
                    const SourcePositions& positions) {
  const PathHistory paths(rules, positions);
  for (SourceFile& file : files) {
    const bool is_sheet = file.packing && !file.packing->sheet.empty();
    if (const auto known = is_sheet ? positions.find(file.key) : positions.end();
        known != positions.end()) {
      const std::optional<FileRecord> record = parse_file_record(known->second.cursor);
      if (record && rules.feeds(file.key, record->listed_stream()))
        file.stream = record->listed_stream();
    }
    file.omits_path_fields = paths.omits_fields(file.stream);
  }
}

}  // namespace skippr

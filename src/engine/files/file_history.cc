#include "engine/files/file_history.h"

#include <map>

namespace skippr {
namespace {

class SheetHistory {
 public:
  SheetHistory(const FileRules& rules, const SourcePositions& positions) : rules_(rules) {
    for (const auto& [key, position] : positions) {
      const auto record = key.contains(kSheetMark) ? record_of(key, position) : std::nullopt;
      if (!record || !rules.feeds(key, record->listed_stream())) continue;
      by_key_.emplace(key, record->listed_stream());
      by_name_.emplace(name_of(key), record->listed_stream());
    }
  }

  const std::string& stream_of(const SourceFile& sheet) const {
    if (const auto own = by_key_.find(sheet.key); own != by_key_.end()) return own->second;
    const auto other = by_name_.find(name_of(sheet.key));
    const bool follows = other != by_name_.end() && rules_.feeds(sheet.key, other->second);
    return follows ? other->second : sheet.stream;
  }

 private:
  /// The same for sheets of one name in the workbooks of one table.
  std::string name_of(const std::string& key) const {
    return rules_.stream_of(rules_.path_of(key), /*has_siblings=*/true);
  }

  const FileRules& rules_;
  std::map<std::string, std::string> by_key_;
  std::map<std::string, std::string> by_name_;
};

}  // namespace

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
  const SheetHistory sheets(rules, positions);
  for (SourceFile& file : files) {
    if (file.key.contains(kSheetMark)) file.stream = sheets.stream_of(file);
    file.omits_path_fields = paths.omits_fields(file.stream);
  }
}

}  // namespace skippr

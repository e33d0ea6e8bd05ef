// Where what has been loaded outranks what the rules would now say of a file.
#pragma once

#include <set>
#include <span>
#include <string>

#include "engine/files/file_record.h"
#include "sources/common/file_rules.h"

namespace skippr {

/// The stream that has the file's rows. The oldest records do not say, and are from before
/// `tables`.
std::string loaded_stream(const FileRules& rules, const std::string& key, const FileRecord& record);

/// Knows the tables that have rows from `key=value` folders without those columns.
class PathHistory {
 public:
  PathHistory(const FileRules& rules, const SourcePositions& positions);

  /// For SourceFile::omits_path_fields.
  bool omits_fields(const std::string& stream) const { return streams_.contains(stream); }

 private:
  std::set<std::string> streams_;
};

/// Has each sheet go where it or one of its name has gone, whatever sheets are beside it, and sets
/// SourceFile::omits_path_fields.
void follow_history(const FileRules& rules, std::span<SourceFile> files,
                    const SourcePositions& positions);

}  // namespace skippr

// Which files belong in one table, going by their names and their columns.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/inspect/survey/file_look.h"
#include "sources/common/file_path.h"

namespace skippr {

/// What a pattern can choose: a stored file or a member of an archive, with all of its sheets.
struct SurveyedFile {
  /// Without a sheet.
  FilePath path;
  /// As listed: itself, or its sheets.
  std::span<const SourceFile> parts;
  /// The table that its first-level folder gives, or nothing if that gives none.
  std::string folder;
  /// Set once it has been opened.
  std::optional<FileLook> look;
};

struct FileGroup {
  /// The table that it would like. If that is empty, the usual rule will do.
  std::string name;
  std::vector<SurveyedFile*> files;
  FileLook look;
  /// Its files' names go on in different words after `name`.
  bool name_is_prefix = false;

  const std::string& folder() const { return files.front()->folder; }
  void add(const FileGroup& other);
};

using LookAt = std::function<FileLook(const SourceFile&)>;

/// Each file is in one group. Of very many files with like names, only a few are looked at.
std::vector<FileGroup> group_files(std::span<SurveyedFile> files, const LookAt& look_at);

}  // namespace skippr

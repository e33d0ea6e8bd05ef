#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.h"
#include "decode/input/file_reader.h"
#include "schema/schema.h"

namespace skippr {

/// `own`, followed by the options that say how to read an input.
std::vector<Option> with_format_options(std::vector<Option> own);

/// The same, with those that choose files and follow their changes.
std::vector<Option> with_file_options(std::vector<Option> own);

enum class OnFileChange : std::uint8_t { kFail, kReplace, kAppend };

/// What those options say: which files to read, how, and into which table. Paths are relative to
/// the source's folder or prefix, with `/` between their parts.
struct FileRules {
  FileRules(const Options& options, std::string_view pipeline);

  /// For a source that has only with_format_options().
  static FileRules for_one_input(const Options& options, std::string_view pipeline);

  /// Whether anything at or below `path` is skipped: leftovers, dot files, and `exclude`.
  bool skips(std::string_view path) const;

  /// Whether the file is to be read.
  bool admits(std::string_view path) const;

  std::string stream_of(std::string_view path) const;

  /// Whether a file's rows may have to be taken out again.
  bool replaces_files() const { return on_change == OnFileChange::kReplace || removes_deleted; }

  ReadOptions read;
  Spelling spelling;
  /// Empty if the config does not say.
  std::optional<OnFileChange> on_change;
  /// `on_file_delete: remove`
  bool removes_deleted = false;
  /// The one table of `namespace`, or empty.
  std::string single_stream;

 private:
  FileRules() = default;

  std::string default_stream_;
  bool stream_from_file_ = false;
  std::vector<std::string> globs_;
  std::vector<std::string> excludes_;
};

/// Whether all of `path` matches a shell pattern in which `**` stands for any number of folders.
bool glob_matches(std::string_view pattern, std::string_view path);

}  // namespace skippr

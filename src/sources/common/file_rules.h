#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.h"
#include "connector/source.h"
#include "schema/schema.h"
#include "sources/common/file_path.h"
#include "sources/common/reading_keys.h"

namespace skippr {

/// `own`, followed by the options that say how to read an input.
std::vector<Option> with_format_options(std::vector<Option> own);

/// The same, with those that choose files and follow their changes.
std::vector<Option> with_file_options(std::vector<Option> own);

enum class OnFileChange : std::uint8_t { kFail, kReplace, kAppend };

/// An entry of `tables`.
struct TableEntry {
  std::string table;
  /// Anchored, and in lower case.
  std::vector<std::string> globs;
  /// The source's, with the entry's own on top.
  Reading read;
};

/// What those options say: which files to read, how, and into which table. Paths are relative to
/// the source's folder or prefix, with `/` between their parts.
struct FileRules {
  /// Gives the path of the stored file that has this key.
  using PathOfKey = std::function<std::string(const std::string&)>;

  FileRules(const Options& options, std::string_view pipeline,
            PathOfKey path_of_key = std::identity());

  /// For a source that has only with_format_options().
  static FileRules for_one_input(const Options& options, std::string_view pipeline);

  // Which files

  FilePath path_of(const std::string& key) const;

  /// Whether anything at or below `path` is passed over in silence: dot files, unfinished files and
  /// `exclude`.
  bool skips(std::string_view path) const;

  /// Whether `glob` and skips() let the file be read, or something inside it.
  bool admits(const FilePath& path) const;

  /// The patterns of `glob` and of `tables`.
  std::vector<std::string> all_globs() const;

  // Which table

  const std::vector<TableEntry>& entries() const { return entries_; }

  /// Those that match the file or an archive around it. For a sheet, none that names another.
  std::vector<const TableEntry*> entries_of(const FilePath& path) const;

  /// `has_siblings` says that other sheets of the same workbook are read too.
  std::string stream_of(const FilePath& path, bool has_siblings = false) const;

  /// The same as if there were no `tables`.
  std::string usual_stream_of(const FilePath& path, bool has_siblings = false) const;

  /// Whether the file of this key would be listed with `stream`, whatever sheets were beside it.
  bool feeds(const std::string& key, const std::string& stream) const;

  /// Whether `tables` chooses the table of the file of this key.
  bool is_routed(const std::string& key) const;

  // How. These go by the file's key and stream, which a stored deadletter has too.

  const Reading& read_options(const SourceFile& file) const;

  /// Its `key=value` folders, for Chunk::path_fields. Null if it has none.
  std::shared_ptr<const std::vector<PathField>> path_fields_of(const SourceFile& file) const;

  /// For the tables that have an entry. Any other has that of `read`.
  std::map<std::string, Spelling> table_spellings() const;

  /// Whether a file's rows may have to be taken out again.
  bool replaces_files() const { return on_change == OnFileChange::kReplace || removes_deleted; }

  /// The source's own reading keys.
  Reading read;
  /// Empty if the config does not say.
  std::optional<OnFileChange> on_change;
  /// `on_file_delete: remove`
  bool removes_deleted = false;
  /// The one table of `namespace`, or empty.
  std::string single_stream;

 private:
  FileRules() = default;

  bool excludes(std::string_view path) const;

  /// The table that the file's own name or its folder gives, or nothing.
  std::string named_stream_of(const FilePath& path) const;

  PathOfKey path_of_key_ = std::identity();
  std::string default_stream_;
  bool stream_from_file_ = false;
  std::vector<std::string> globs_;
  std::vector<std::string> excludes_;
  std::vector<TableEntry> entries_;
};

}  // namespace skippr

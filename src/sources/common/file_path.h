// Paths that may lead into archives and workbooks, and what their names tell.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"

namespace skippr {

struct SourceFile;

/// A key joins a file to its member or its sheet with these. No listed file has such a part in its
/// path, since dot files are skipped.
inline constexpr std::string_view kMemberMark = "/./";
inline constexpr std::string_view kSheetMark = "/.#";

/// A key as people know it, such as `a.zip/orders.csv`.
std::string without_marks(std::string_view key);

/// A file's URI as people know it: a local one as its path.
std::string display_name(const SourceFile& file);

struct FilePath {
  /// The stored file's path, and then that of each member on the way in, as in `a.zip` and
  /// `a.zip/orders.csv`.
  std::vector<std::string> levels = {""};
  std::string sheet;

  FilePath with_member(std::string_view name) const;
  FilePath with_sheet(std::string name) const;

  /// The innermost file, which for a sheet is its workbook.
  const std::string& file() const { return levels.back(); }
  std::string whole() const { return sheet.empty() ? file() : file() + '/' + sheet; }

  /// Whether a pattern in lower case matches the file or an archive around it, in any case.
  bool matches(std::string_view pattern) const;

  /// The `key=value` folders and archives, percent-decoded. Of two with one key, the inner one
  /// counts.
  std::vector<PathField> fields() const;
};

std::string_view last_part(std::string_view path);

/// A file's name in lower case, less the extension of any compression.
std::string inner_name(std::string_view path);

/// The extension of inner_name(), without its dot.
std::string extension_of(std::string_view path);

/// Whether the name ends as those of checksums and of half-written files do.
bool is_unfinished(std::string_view name);

/// What a file's extension says that it is.
enum class NameKind : std::uint8_t { kUnknown, kData, kArchive, kWorkbook };
NameKind kind_by_name(std::string_view path);

/// Whether that is an archive or a workbook.
bool names_container(std::string_view path);

/// Whether all of `path` matches a shell pattern in which `**` stands for any number of folders.
bool glob_matches(std::string_view pattern, std::string_view path);

}  // namespace skippr

// What lies among data files and must not be read as one, as far as names can tell.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace skippr {

class ObjectStore;

/// Whether the file is a job's leftover, a lock, a document, an image or a script, and none of the
/// `patterns` asks for it by the very thing that says so.
bool is_clutter(std::string_view path, std::span<const std::string> patterns);

/// The folders of Delta, Iceberg and Hudi tables, where only the table's log says which files
/// count.
class TableFolders {
 public:
  struct Folder {
    /// With a slash at its end, or empty for the root.
    std::string path;
    std::string_view format;
  };

  /// Takes every path that there is, skipped or not.
  void note(std::string_view path);

  /// Looks for a table whose data or partition is `folder`, the root's URI with a slash at its end.
  /// What may not be listed is taken to be no table.
  void look_above(ObjectStore& store, std::string folder);

  /// The outermost one around `path`.
  std::optional<Folder> around(std::string_view path) const;

 private:
  std::map<std::string, std::string, std::less<>> formats_;
};

}  // namespace skippr

#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "io/sqlite.h"

namespace skippr::sqlite {

/// A database with no file. Another one follows it by taking an image, and then the changes since.
/// Those are changesets of SQLite's session extension, which cover rows but not tables.
class MemoryDatabase : public Database {
 public:
  /// Empty, unless there is an `image`.
  explicit MemoryDatabase(std::string_view image = {});

  /// The bytes of a database file, with no free page. Earlier changes do not apply after it.
  std::string image();

  /// The changes that `write` commits.
  std::string record(const std::function<void()>& write);

  /// Throws kCorruptState unless `changes` were recorded on rows like these.
  void apply(std::string_view changes);
};

/// The changes that have the effect of `first` and then `second`.
std::string join_changes(std::string_view first, std::string_view second);

}  // namespace skippr::sqlite

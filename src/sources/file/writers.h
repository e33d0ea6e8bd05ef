#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <utility>

#include <sys/stat.h>

#include "connector/source.h"

namespace skippr {

/// Identifies a file whatever links lead to it.
using FileIdentity = std::pair<dev_t, ino_t>;

/// Nothing if there is no such file.
std::optional<struct stat> inspect(const std::string& path);

/// Differs whenever the content does, unless both writes fell in one tick of the file system.
std::string describe_last_write(const struct stat& status);

/// Tells which local files are still being written. Any thread may ask.
class Writers {
 public:
  /// See Source::has_writer() and Source::is_being_written().
  bool have_open(const SourceFile& file);
  bool may_add_to(const SourceFile& file, const std::stop_token& stop);

  /// What it has learnt is good for one listing.
  void forget();

 private:
  std::mutex mutex_;
  /// Those that a process which we may inspect has open for writing.
  std::optional<std::set<FileIdentity>> open_files_;
};

}  // namespace skippr

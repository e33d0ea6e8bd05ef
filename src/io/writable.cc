#include "io/writable.h"

#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"

namespace skippr {

std::filesystem::path require_writable(const std::filesystem::path& path) {
  for (std::filesystem::path nearest = path;; nearest = nearest.parent_path()) {
    if (::faccessat(AT_FDCWD, nearest.c_str(), W_OK, AT_EACCESS) == 0) return nearest;
    if (errno == ENOTDIR) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("cannot create {}: a part of that path is a file", path.string()),
                  "Move that file away, or choose another folder.");
    }
    if (errno != ENOENT || !nearest.has_relative_path()) {
      throw_system_error("write to", nearest.native());
    }
  }
}

}  // namespace skippr

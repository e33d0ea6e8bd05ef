#include "io/private_files.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "io/descriptor.h"
#include "io/disk.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

mode_t mode_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw_system_error("read", path.native());
  return status.st_mode & ALLPERMS;
}

/// The mode bits of those who do not share `folder`.
mode_t outsiders_of(const fs::path& folder) {
  const mode_t mode = mode_of(folder);
  const bool is_sticky = (mode & S_ISVTX) != 0;
  if ((mode & S_IWOTH) != 0 && !is_sticky) return 0;
  const bool group_writes = (mode & (S_IWGRP | S_IWOTH)) == S_IWGRP;
  const bool has_acl = ::getxattr(folder.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  return group_writes || (mode & S_ISGID) != 0 || has_acl ? S_IRWXO : S_IRWXG | S_IRWXO;
}

}  // namespace

void restrict_access(const fs::path& folder, const fs::path& ancestor) {
  const mode_t mode = mode_of(folder);
  const mode_t wanted = mode & ~outsiders_of(ancestor);
  if (wanted == mode || ::chmod(folder.c_str(), wanted) == 0) return;
  if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) {
    throw_system_error("restrict access to", folder.native());
  }
}

fs::path create_private_file(const fs::path& folder) {
  constexpr std::string_view kSuffix = ".tmp";
  std::string name = (folder / ".XXXXXX").concat(kSuffix);
  const Descriptor file(::mkostemps(name.data(), kSuffix.size(), O_CLOEXEC));
  if (!file) throw_system_error("create a temporary file in", folder.native());
  return name;
}

Descriptor open_nameless_file() {
  std::error_code absent;
  const fs::path name = create_private_file(fs::temp_directory_path(absent));
  Descriptor file(::open(name.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw_system_error("open", name.native());
  local_disk().remove(name);
  return file;
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "skippr-XXXXXX";
  exists_ = ::mkdtemp(name.data()) != nullptr;
  path_ = exists_ ? name : "/dev/null/the temporary folder cannot be written";
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (exists_) fs::remove_all(path_, ignored);
}

}  // namespace skippr

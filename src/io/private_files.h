// Keeps rows from the other users of a host. A folder's mode does that, and never the mode of a
// file in it, which any hard link to the file would share.
#pragma once

#include <filesystem>

#include "io/descriptor.h"

namespace skippr {

/// Takes from `folder` the access of its group and of others, unless they share `ancestor`.
///
/// A group shares a folder that it may write to, or that has the setgid bit or an ACL. Everyone
/// shares one that all may write to, unless it is sticky, as /tmp is. Nothing changes where the
/// folder is another user's, or its file system has no modes.
void restrict_access(const std::filesystem::path& folder, const std::filesystem::path& ancestor);

/// Creates an empty file with a hidden name in `folder`, which only this user can open.
std::filesystem::path create_private_file(const std::filesystem::path& folder);

/// A new file in the system's temporary folder, open to read and write. It has no name, so it goes
/// with its last descriptor.
Descriptor open_nameless_file();

/// A new folder in the system's temporary one, which only this user can enter. It is removed, with
/// all that it holds, on destruction.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  /// If the folder could not be made, nothing can be created below this path either. So only work
  /// that turns out to need the folder fails.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool exists_ = false;
};

}  // namespace skippr

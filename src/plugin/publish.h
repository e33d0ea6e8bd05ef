#pragma once

#include <filesystem>
#include <string>

#include "plugin/release.h"

namespace skippr::plugin {

struct Published {
  std::string name;
  Release release;
  /// False if the registry had this very library already.
  bool is_new = false;
};

/// Loads the library to check it, and adds it to the registry in `folder`, which is created if need
/// be. Throws kConflict rather than change a published release. Publishers take turns, and a reader
/// never finds a release in the index before its library is there.
Published publish(const std::filesystem::path& library, const std::filesystem::path& folder);

}  // namespace skippr::plugin

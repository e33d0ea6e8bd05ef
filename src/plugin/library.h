#pragma once

#include <filesystem>
#include <string>

#include "config/connector_spec.h"
#include "plugin/release.h"

struct SkipprSink;

namespace skippr::plugin {

/// A plugin that has been loaded, and whose declaration has been checked.
struct Library {
  /// Its name and options.
  ConnectorSpec spec;
  Version version;
  /// Valid for good: a library may have threads or handlers of its own, so none is unloaded.
  const SkipprSink* sink = nullptr;
};

/// Runs the file's code. Throws kConfig unless it is a well-formed plugin of this build's ABI.
Library load_library(const std::filesystem::path& file);

}  // namespace skippr::plugin

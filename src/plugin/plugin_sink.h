#pragma once

#include <functional>
#include <memory>

#include "config/options.h"
#include "connector/sink.h"
#include "plugin/library.h"

namespace skippr::plugin {

/// A loaded plugin, and a block's options as it declares them.
struct Configured {
  Library library;
  Options options;
};

/// A sink that calls `load` when it first needs the plugin, which a query never does.
std::unique_ptr<Sink> make_plugin_sink(std::function<Configured()> load);

}  // namespace skippr::plugin

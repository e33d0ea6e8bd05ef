#include "engine/plugins.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/registry.h"
#include "plugin/cache.h"
#include "plugin/plugin_sink.h"

namespace skippr {
namespace {

plugin::Need need_of(const ResolvedConnector& connector, const ConnectorContext& context) {
  const ConnectorRole role = connector.spec.role;
  plugin::Need need{.name = connector.spec.plugin, .user = context.identity + '.' + role_key(role)};
  if (const auto pin = connector.options.optional_text("version")) {
    need.pin = plugin::Version::parse(*pin);
    if (!need.pin) connector.options.reject("version", "is not a version", plugin::kVersionHint);
  }
  for (const ConnectorSpec& spec : connector_specs()) {
    if (plays(spec, role)) need.built_in.push_back(spec.plugin);
  }
  return need;
}

plugin::Library load(const plugin::Cache& cache, const plugin::Need& need) {
  const plugin::Cached cached = cache.obtain(need);
  plugin::Library library = plugin::load_library(cached.file);
  if (!equals_ignoring_case(library.spec.plugin, need.name) || library.version != cached.version) {
    throw Error(
        ErrorKind::kCorruptState,
        fmt::format("release {} calls itself {} {}", cached.version.text(), library.spec.plugin,
                    library.version.text()),
        fmt::format("Have the registry's owner mend it, then remove {}.", cached.file.native()));
  }
  cache.record(need, cached.version);
  return library;
}

}  // namespace

std::unique_ptr<Sink> make_external_sink(const ResolvedConnector& connector,
                                         const ResolvedPipeline& pipeline,
                                         const ConnectorContext& context) {
  // No workspace starts with a dot.
  const plugin::Cache cache(pipeline.options.path("data_dir") / ".plugins",
                            plugin::Registry(pipeline.skippr, context.stop), *context.disk,
                            context.log);
  return plugin::make_plugin_sink([connector, cache, need = need_of(connector, context)] {
    plugin::Library library;
    try {
      library = load(cache, need);
    } catch (const Error& error) {
      throw error.at(
          fmt::format("{}.{}.{}", role_section(connector.spec.role), connector.name, need.name));
    }
    return plugin::Configured{library, connector.options_as_declared(library.spec)};
  });
}

}  // namespace skippr

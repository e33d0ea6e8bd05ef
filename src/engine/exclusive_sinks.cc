#include "engine/exclusive_sinks.h"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "engine/registry.h"

namespace skippr {
namespace {

std::vector<std::string> places_of(const std::optional<ResolvedConnector>& sink) {
  if (!sink || sink->spec.external) return {};
  const auto places = find_connector(sink->spec).exclusive_places;
  return places != nullptr ? places(sink->options) : std::vector<std::string>();
}

std::vector<std::string> places_if_known(const Config& config, const std::string& pipeline) {
  try {
    return places_of(config.resolve(pipeline, {ConnectorRole::kDataSink}).data_sink);
  } catch (const Error&) {
    return {};  // It cannot run here either.
  }
}

}  // namespace

void require_exclusive_sink(const Config& config, const ResolvedPipeline& pipeline) {
  const std::vector<std::string> ours = places_of(pipeline.data_sink);
  if (ours.empty()) return;
  for (const std::string& other : config.pipeline_names()) {
    if (other == pipeline.name) continue;
    if (std::ranges::find_first_of(ours, places_if_known(config, other)) == ours.end()) continue;
    throw Error(ErrorKind::kConfig,
                fmt::format("data_sinks.{}: the pipelines {} and {} write to the same namespace",
                            pipeline.data_sink->name, pipeline.name, other),
                "Give each a data sink with its own `table_namespace` or `glue_database_name`.");
  }
}

}  // namespace skippr

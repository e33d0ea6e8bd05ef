#include "engine/exclusive_sinks.h"

#include <ranges>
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

const ExclusiveSinks::Writers& ExclusiveSinks::writers() {
  const std::scoped_lock lock(mutex_);
  if (writers_) return *writers_;
  Writers found;
  for (const std::string& name : config_.pipeline_names()) {
    for (const std::string& place : places_if_known(config_, name)) found.emplace(place, name);
  }
  return writers_.emplace(std::move(found));
}

void ExclusiveSinks::require(const ResolvedPipeline& pipeline) {
  for (const std::string& place : places_of(pipeline.data_sink)) {
    const auto [first, last] = writers().equal_range(place);
    for (const std::string& other : std::ranges::subrange(first, last) | std::views::values) {
      if (other == pipeline.name) continue;
      throw Error(ErrorKind::kConfig,
                  fmt::format("data_sinks.{}: the pipelines {} and {} write to the same namespace",
                              pipeline.data_sink->name, pipeline.name, other),
                  "Give each a data sink with its own `table_namespace` or `glue_database_name`.");
    }
  }
}

}  // namespace skippr

#include "cli/invocation.h"

#include <memory>
#include <utility>

#include <fmt/ranges.h>

#include "engine/config_survey.h"
#include "engine/registry.h"

namespace skippr::cli {

Config Invocation::load_config() const {
  Config config = Config::discover(config_file, connector_specs());
  config.override_skippr(overrides);
  return config;
}

Runtime Invocation::runtime() { return {.log = console.logger(log_level)}; }

std::vector<Session> Invocation::sessions() {
  const Config config = load_config();
  Runtime shared = runtime();
  shared.survey = std::make_shared<ConfigSurvey>(config);
  std::vector<Session> result;
  for (const std::string& name : pipeline ? std::vector{*pipeline} : config.pipeline_names()) {
    result.emplace_back(config, name, shared);
  }
  if (result.empty()) {
    throw Error(ErrorKind::kConfig, fmt::format("{} has no pipelines", config.file()->string()),
                "Add one under `pipelines`, with a `data_source`.");
  }
  return result;
}

Session Invocation::session() {
  std::vector<Session> all = sessions();
  if (all.size() == 1) return std::move(all.front());
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Session& each : all) names.push_back(each.pipeline());
  throw Error(ErrorKind::kConfig, "the config has several pipelines",
              fmt::format("Choose one with --pipeline: {}.", fmt::join(names, ", ")));
}

}  // namespace skippr::cli

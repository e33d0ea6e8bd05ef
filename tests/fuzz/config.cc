// The input is a skippr.yml, and after a line of `===` its .env. No connector is made from them.

#include "config/config.h"

#include "base/text.h"
#include "engine/decode_rules.h"
#include "engine/registry.h"
#include "sources/common/file_rules.h"
#include "support/fuzz.h"
#include "testing/temp_folder.h"

namespace skippr::fuzz {
namespace {

std::optional<std::string> no_variable(const std::string& /*name*/) { return std::nullopt; }

DecodeRules interpret(const Config& config, const std::string& name) {
  const ResolvedPipeline pipeline = config.resolve(name);
  if (pipeline.data_source->spec.plugin != "File") return decode_rules(pipeline, nullptr);
  const FileRules files(pipeline.data_source->options, name);
  if (const FilePath path = files.path_of("a/b.json"); files.admits(path)) files.stream_of(path);
  return decode_rules(pipeline, &files);
}

}  // namespace

void check_input(std::string_view input) {
  static const testing::TempFolder folder;
  static const std::vector<ConnectorSpec> connectors = connector_specs();
  const auto load = [&](std::string_view text) {
    return Config::load(folder.write("skippr.yml", text), connectors, no_variable);
  };
  const std::size_t rule = std::min(input.find("\n===\n"), input.size());
  folder.write(".env", input.substr(rule));
  auto config = unless_refused([&] { return load(input.substr(0, rule)); });
  if (!config) return;

  for (const std::string& name : config->pipeline_names()) {
    unless_refused([&] { return config->unset_references(name); });
    unless_refused([&] { return interpret(*config, name); });
  }
  const auto edited = unless_refused([&] {
    config->set_connector(ConnectorRole::kDataSource, "s", "File",
                          ConfigValue::map({{"path", "new"}}));
    config->set_pipeline("p", ConfigValue::map({{"data_source", "s"}}));
    return config->to_yaml();
  });
  if (edited) require(load(*edited).written() == config->written(), "an edited config loads");
}

}  // namespace skippr::fuzz

// Defines the tests' shared fixtures. Its name keeps it out of the library.

#include "config/test_support.h"

#include <utility>

#include "io/disk.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr::testing {

namespace fs = std::filesystem;

std::vector<ConnectorSpec> sample_connectors() {
  using enum ConnectorRole;
  using enum OptionType;
  const ConnectorSpec lake = {
      .plugin = "Lake",
      .role = kDataSink,
      .options = {
          {.name = "warehouse", .required = true},
          {.name = "table_namespace", .default_value = "default"},
          {.name = "object_store",
           .type = kObject,
           .members = {{.name = "type", .required = true, .choices = {"file", "s3"}},
                       {.name = "endpoint"},
                       {.name = "secret_access_key", .secret = true},
                       {.name = "path_style", .type = kBoolean, .default_value = "false"}}}}};
  return {
      {.plugin = "File",
       .options = {{.name = "path", .type = kPath, .required = true},
                   {.name = "delimiter"},
                   {.name = "null_values", .type = kExactList}}},
      {.plugin = "S3",
       .options = {{.name = "s3_bucket", .required = true},
                   {.name = "s3_prefix"},
                   {.name = "exclude", .type = kList},
                   {.name = "headers", .type = kTextMap}}},
      {.plugin = "Postgres",
       .role = kDataSink,
       .options =
           {{.name = "host", .default_value = "localhost", .env = "POSTGRES_HOST"},
            {.name = "port", .type = kInteger, .default_value = "5432", .min = 1, .max = 65535},
            {.name = "password", .secret = true, .env = "POSTGRES_PASSWORD"}}},
      {.plugin = "File",
       .role = kDataSink,
       .options =
           {{.name = "output_dir", .type = kPath, .required = true, .env = "DATA_OUTPUT_PATH"}},
       .takes_deadletters = true},
      {.plugin = "Stdout", .role = kDataSink},
      {.plugin = "Glue",
       .role = kSchemaSink,
       .options = {{.name = "glue_database_name", .required = true}}},
      lake,
      paired_schema_sink(lake),
  };
}

Environment environment_of(std::map<std::string, std::string> variables) {
  return [variables = std::move(variables)](const std::string& name) -> std::optional<std::string> {
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
  };
}

CallMatcher refuses(const std::string& text) { return fails_with(ErrorKind::kConfig, text); }

CallMatcher refuses_without(const std::string& text, const std::string& hidden) {
  return ::testing::AllOf(refuses(text), ::testing::Not(refuses(hidden)));
}

Options options_of(const std::optional<ResolvedConnector>& connector) {
  if (!connector) throw Error(ErrorKind::kConfig, "the pipeline has no such connector");
  return connector->options;
}

ConfigFolder::ConfigFolder() : folder_(std::make_unique<TempFolder>()) {}
ConfigFolder::~ConfigFolder() = default;

Config ConfigFolder::load(std::string_view text,
                          std::map<std::string, std::string> variables) const {
  return Config::load(folder_->write("skippr.yml", text), sample_connectors(),
                      environment_of(std::move(variables)));
}

Config ConfigFolder::open(const fs::path& name) const {
  return Config::load(path(name), sample_connectors(), environment_of());
}

std::string ConfigFolder::read(const fs::path& name) const {
  return read_file(path(name)).value_or("(no file)");
}

void ConfigFolder::write(const fs::path& name, std::string_view text) const {
  folder_->write(name, text);
}

fs::path ConfigFolder::path(const fs::path& name) const {
  return fs::canonical(folder_->path()) / name;
}

}  // namespace skippr::testing

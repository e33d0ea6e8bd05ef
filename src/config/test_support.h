#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "config/config.h"
#include "io/disk.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr::testing {

/// Connectors that have, between them, every kind of option.
inline std::vector<ConnectorSpec> sample_connectors() {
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

inline Environment environment_of(std::map<std::string, std::string> variables = {}) {
  return [variables = std::move(variables)](const std::string& name) -> std::optional<std::string> {
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
  };
}

/// Matches a callable that throws a config Error which says `text`.
inline auto refuses(const std::string& text) { return fails_with(ErrorKind::kConfig, text); }

/// The same, for an Error that also keeps quiet about `hidden`.
inline auto refuses_without(const std::string& text, const std::string& hidden) {
  using ::testing::HasSubstr;
  return ::testing::Throws<Error>(::testing::Property(
      &Error::what, ::testing::AllOf(HasSubstr(text), ::testing::Not(HasSubstr(hidden)))));
}

/// The options of a connector that must be there.
inline Options options_of(const std::optional<ResolvedConnector>& connector) {
  if (!connector) throw Error(ErrorKind::kConfig, "the pipeline has no such connector");
  return connector->options;
}

/// A folder with a skippr.yml in it.
class ConfigFolder : public ::testing::Test {
 protected:
  Config load(std::string_view text, std::map<std::string, std::string> variables = {}) const {
    return Config::load(folder_.write("skippr.yml", text), sample_connectors(),
                        environment_of(std::move(variables)));
  }

  Config open(const std::filesystem::path& name = "skippr.yml") const {
    return Config::load(path(name), sample_connectors(), environment_of());
  }

  std::string read(const std::filesystem::path& name = "skippr.yml") const {
    return read_file(path(name)).value_or("(no file)");
  }

  void write(const std::filesystem::path& name, std::string_view text) const {
    folder_.write(name, text);
  }

  std::filesystem::path path(const std::filesystem::path& name) const {
    return std::filesystem::canonical(folder_.path()) / name;
  }

 private:
  TempFolder folder_;
};

}  // namespace skippr::testing

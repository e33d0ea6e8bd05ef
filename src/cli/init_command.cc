#include "cli/init_command.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/survey_text.h"
#include "config/place.h"
#include "config/reference.h"
#include "engine/registry.h"
#include "io/disk.h"
#include "schema/names.h"
#include "store/object_store.h"

namespace skippr::cli {
namespace {

namespace fs = std::filesystem;

bool is_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

/// A config in a folder above is another project's, so it is no obstacle.
fs::path choose_file(const Invocation& invocation) {
  const Environment environment = process_environment();
  const bool is_named =
      invocation.config_file || !environment("SKIPPR_CONFIG_FILE").value_or("").empty();
  const auto found = Config::find_file(invocation.config_file, environment);
  const bool is_ours = found && (is_named || found->parent_path() == fs::current_path());
  fs::path file = fs::absolute(is_ours ? *found : "skippr.yml");
  if (is_taken(file)) {
    Place::in_file(file).fail(
        "already exists", "Add to it with `skipprd connect`, or name a new file with --config.");
  }
  return file;
}

/// `data` up to its first glob pattern. Throws if that does not exist.
fs::path literal_part(const fs::path& data) {
  fs::path literal = data;
  while (!is_taken(literal) && literal.native().find_first_of("*?[") != std::string::npos)
    literal = fs::absolute(literal).parent_path();
  std::error_code absent;
  if (!fs::exists(literal, absent)) {
    throw Error(ErrorKind::kConfig, fmt::format("'{}' does not exist", literal.string()),
                "Name a local file, folder or glob. For other sources, use `skipprd connect`.");
  }
  return literal;
}

/// One that SQL takes without quotes, after the data's file or folder.
std::string pipeline_name(const fs::path& literal) {
  constexpr std::size_t kLongest = 64;
  fs::path path = fs::absolute(literal).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const std::string file = path.filename();
  const std::string name = table_name(file.substr(0, file.find('.')));
  return name.size() <= kLongest && starts_with_letter(name) ? name : "files";
}

/// No source reads Skippr's output folders, so they must not be ones that hold the user's files.
fs::path unused_folder(const fs::path& parent, const std::string& name) {
  fs::path folder = parent / name;
  for (int suffix = 2; is_taken(folder); ++suffix)
    folder = parent / fmt::format("{}_{}", name, suffix);
  return folder;
}

/// SkipprLake unescapes its URI, so a percent sign in a folder's name has to be escaped.
std::string warehouse_uri(const fs::path& folder) {
  std::string uri;
  for (const char c : file_uri(folder)) uri += c == '%' ? "%25" : std::string(1, c);
  return uri;
}

/// Adds to any .gitignore in `parent`. One that is a link, which git would not follow, is left.
void keep_out_of_git(const fs::path& parent, const std::vector<fs::path>& folders,
                     const Logger& log) try {
  const fs::path file = parent / ".gitignore";
  if (is_taken(file) && !fs::is_regular_file(fs::symlink_status(file))) return;
  const std::string before = read_file(file).value_or("");
  const std::vector<std::string> lines = split(before, '\n');
  std::string added;
  for (const fs::path& folder : folders) {
    const std::string line = fmt::format("/{}/", folder.filename().native());
    if (!std::ranges::contains(lines, line, trim)) added += line + '\n';
  }
  if (added.empty()) return;
  if (!lines.back().empty()) added.insert(0, "\n");
  if (!(std::ofstream(file, std::ios::app) << added << std::flush))
    throw_system_error("write to", file.native());
} catch (const Error& error) {
  log.warn("{}", error.message());
}

}  // namespace

void run_init(Invocation& invocation, const fs::path& data) {
  using enum ConnectorRole;
  const fs::path file = choose_file(invocation);
  const fs::path folder = fs::weakly_canonical(file.parent_path());
  const std::string pipeline = invocation.pipeline.value_or(pipeline_name(literal_part(data)));
  const fs::path lake = unused_folder(folder, "lake");
  const fs::path rejects =
      unused_folder(folder, "deadletters").lexically_relative(fs::current_path());

  Config config(connector_specs());
  config.set_skippr(invocation.overrides);
  config.set_connector(kDataSource, "files", "File",
                       ConfigValue::map({{"path", escape_references(data.native())}}));
  config.set_connector(kDataSink, "lake", "SkipprLake",
                       ConfigValue::map({{"warehouse", escape_references(warehouse_uri(lake))},
                                         {"catalog_table", "catalog"}}));
  config.set_connector(kDeadletterSink, "rejects", "File",
                       ConfigValue::map({{"output_dir", escape_references(rejects.native())}}));
  config.set_pipeline(pipeline,
                      ConfigValue::map({{"data_source", "files"},
                                        {"data_sink", "lake"},
                                        {"deadletter_sink", "rejects"},
                                        {"metadata_columns", ConfigValue::boolean(true)}}));
  Runtime runtime = invocation.runtime();
  runtime.stop = invocation.interrupts.arm();
  const Survey survey = survey_files(config, pipeline, "files", runtime);
  config.save(file);
  keep_out_of_git(folder, {".skippr", lake, rejects}, runtime.log);
  print_survey(invocation.console, survey);
  invocation.console.print(
      fmt::format("Wrote {}: the pipeline {} loads {} into {}\n"
                  "Next, run `skipprd sync --once`, then `skipprd df`.",
                  Place::in_file(file).file, pipeline, data.string(), lake.string()));
}

}  // namespace skippr::cli

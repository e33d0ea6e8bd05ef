#include "sinks/folder/file_sink.h"

#include "sinks/folder/dbt.h"
#include "sinks/folder/folder_sink.h"

namespace skippr {
namespace {

std::unique_ptr<Sink> make(const Options& options, const ConnectorContext& context) {
  return make_folder_sink({.root = file_uri(options.path("output_dir")),
                           .as_json = options.text("format") == "json",
                           .allow_missing_files = options.boolean("allow_missing_files")},
                          context);
}

DbtProfile dbt_profile(const Options& options, const ConnectorContext& /*context*/) {
  return folder_profile(options.path("output_dir") / "", options.text("format") == "json");
}

}  // namespace

Connector file_sink() {
  const Option output_dir{.name = "output_dir",
                          .type = OptionType::kPath,
                          .help = "The folder to write to.",
                          .required = true,
                          .env = "DATA_OUTPUT_PATH"};
  return {.spec = {.plugin = "File",
                   .role = ConnectorRole::kDataSink,
                   .help = "Files on a local disk, in a folder for each table and day.",
                   .options = {output_dir, format_option(), missing_files_option()},
                   .takes_deadletters = true},
          .make_sink = make,
          .dbt_profile = dbt_profile};
}

}  // namespace skippr

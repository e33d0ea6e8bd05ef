#include "sinks/folder/aws_sinks.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "connector/options/s3_options.h"
#include "sinks/folder/dbt.h"
#include "sinks/folder/folder_sink.h"
#include "sinks/folder/glue/athena_checks.h"
#include "store/s3/store.h"

namespace skippr {
namespace {

using enum OptionType;

constexpr const char* kDatabase = "glue_database_name";
constexpr const char* kGlueConcurrency = "glue_max_concurrency";
constexpr std::size_t kMaxDatabaseBytes = 255;

std::vector<Option> bucket_options() {
  return {{.name = "s3_bucket",
           .help = "The bucket's name.",
           .required = true,
           .env = "DATA_OUTPUT_S3_BUCKET"},
          {.name = "s3_prefix",
           .help = "The folder that holds the tables' folders.",
           .env = "DATA_OUTPUT_S3_PREFIX"},
          {.name = "region", .help = "The AWS region; that of the environment if unset."},
          {.name = "endpoint_url", .help = "The URL of an S3-compatible store."},
          {.name = "max_async_uploads",
           .type = kInteger,
           .help = "The most files and parts that are uploaded at once.",
           .default_value = "16",
           .env = "DATA_OUTPUT_MAX_ASYNC_UPLOADS",
           .min = 1,
           .max = 1024},
          {.name = "multipart_part_bytes",
           .type = kByteSize,
           .help = "A larger file is uploaded in parts of this size.",
           .default_value = "64MiB",
           .env = "PARQUET_MULTIPART_PART_BYTES",
           .min = aws::UploadLimits::kMinPartBytes,
           .max = aws::UploadLimits::kMaxPartBytes},
          missing_files_option()};
}

std::vector<Option> athena_options() {
  std::vector<Option> options = bucket_options();
  options.insert(
      options.begin() + 2,
      {{.name = kDatabase,
        .help =
            "The Glue database, made if need be. Required, unless a `Glue` schema sink names it.",
        .env = "SCHEMA_OUTPUT_GLUE_DATABASE_NAME"},
       {.name = "athena_workgroup_name",
        .help = "The workgroup that queries the tables, for `doctor` to check.",
        .env = "DATA_OUTPUT_ATHENA_WORKGROUP_NAME"},
       {.name = "athena_results_s3_bucket",
        .help = "The bucket for its results, for `doctor` to check.",
        .env = "DATA_OUTPUT_ATHENA_RESULTS_S3_BUCKET"}});
  options.push_back({.name = kGlueConcurrency,
                     .type = kInteger,
                     .help = "The most calls to Glue that are made at once.",
                     .default_value = "2",
                     .env = "GLUE_MAX_CONCURRENCY",
                     .min = 1,
                     .max = 64});
  return options;
}

/// It takes every key of `Athena`, so that one block can serve as both.
std::vector<Option> glue_options() {
  std::vector<Option> options = athena_options();
  for (Option& option : options) {
    if (option.name == kDatabase) {
      option.help = "The Glue database, made if need be.";
      option.required = true;
    } else if (option.name == "region") {
      option.help = "The catalog's region; the data sink's if unset.";
    } else if (option.name != kGlueConcurrency) {
      option = {
          .name = option.name, .type = option.type, .help = "Ignored: the data sink's holds."};
    }
  }
  return options;
}

/// Empty, or with a slash at its end.
std::string read_folder(const Options& options) {
  std::string folder = read_prefix(options);
  if (folder.ends_with('/')) folder.pop_back();
  if (folder.empty()) return folder;
  for (const std::string& name : split(folder, '/')) {
    if (name.empty() || name == "." || name == ".." || printable(name) != name) {
      options.reject("s3_prefix", "readers cannot open such a folder",
                     "Leave out `//`, `.`, `..` and control characters.");
    }
  }
  return folder + '/';
}

Folders read_folders(const Options& options, const ConnectorContext& context) {
  const aws::S3Endpoint endpoint = read_endpoint(options);
  const std::string bucket = read_bucket(options, "s3_bucket");
  const std::string folder = read_folder(options);
  const aws::UploadLimits limits{
      .part_bytes = static_cast<std::int64_t>(options.bytes("multipart_part_bytes")),
      .concurrency = static_cast<int>(options.integer("max_async_uploads")),
      .bytes_in_flight = context.memory_limit / 2};
  std::string root = "s3://" + bucket + '/' + folder;
  root.pop_back();
  return {.store = aws::make_s3_store(endpoint, limits, context.stop),
          .root = root,
          .allow_missing_files = options.boolean("allow_missing_files"),
          .uploads = WindowSize{limits.concurrency, context.memory_limit / 4},
          .remote_folders = {s3_path(endpoint, bucket, folder)}};
}

/// Glue folds names to lower case.
std::string read_database(const Options& options) {
  const std::string& name = options.text(kDatabase);
  if (name.empty() || name.size() > kMaxDatabaseBytes || printable(name) != name) {
    options.reject(kDatabase, "this is not the name of a Glue database",
                   "Use up to 255 letters, digits and underscores.");
  }
  return ascii_lower(name);
}

/// `glue` is a block of `Glue` or `Athena`, for the data sink whose block is `sink`.
GlueSettings read_glue(const Options& glue, const Options& sink) {
  return {read_database(glue),
          (glue.has("region") ? glue : sink).optional_text("region").value_or(""),
          static_cast<int>(glue.integer(kGlueConcurrency))};
}

std::unique_ptr<Sink> make_s3(const Options& options, const ConnectorContext& context) {
  Folders folders = read_folders(options, context);
  folders.as_json = options.text("format") == "json";
  if (context.schema_sink) {
    if (folders.as_json) {
      options.reject("format", "a Glue schema sink describes only Parquet files",
                     "Set it to parquet, or remove the schema_sink.");
    }
    folders.catalog =
        std::make_unique<GlueCatalog>(read_glue(*context.schema_sink, options), context.stop);
  }
  return make_folder_sink(std::move(folders), context);
}

std::unique_ptr<Sink> make_athena(const Options& options, const ConnectorContext& context) {
  Folders folders = read_folders(options, context);
  GlueSettings glue = read_glue(context.schema_sink.value_or(options), options);
  if (options.has(kDatabase) && read_database(options) != glue.database) {
    context.log.warn("the tables of {} go to the database that its Glue schema sink names, not {}",
                     context.pipeline, options.as_written(kDatabase));
  }
  if (options.is_set(kGlueConcurrency)) {
    const auto own = static_cast<int>(options.integer(kGlueConcurrency));
    const bool both = context.schema_sink && context.schema_sink->is_set(kGlueConcurrency);
    glue.concurrency = both ? std::min(own, glue.concurrency) : own;
  }
  folders.further_checks = athena_checks(options, glue.region, context.stop);
  folders.catalog = std::make_unique<GlueCatalog>(std::move(glue), context.stop);
  return make_folder_sink(std::move(folders), context);
}

DbtProfile s3_profile(const Options& options, const ConnectorContext& /*context*/) {
  DbtProfile profile =
      folder_profile("s3://" + read_bucket(options, "s3_bucket") + '/' + read_folder(options),
                     options.text("format") == "json");
  dbt::add_s3_access(profile, ConfigValue::map({{"region", dbt::setting(options, "region")}}),
                     options.optional_text("endpoint_url").value_or(""));
  return profile;
}

DbtProfile athena_profile(const Options& options, const ConnectorContext& context) {
  const Options glue = context.schema_sink.value_or(options);
  return with_glue_names(
      dbt::through_athena(options, dbt::literal(read_database(glue)),
                          dbt::setting(glue.has("region") ? glue : options, "region")));
}

}  // namespace

Connector s3_sink() {
  std::vector<Option> options = bucket_options();
  options.push_back(format_option());
  return {.spec = {.plugin = "S3",
                   .role = ConnectorRole::kDataSink,
                   .help = "Files in an S3 bucket, in a folder for each table and day.",
                   .options = std::move(options),
                   .takes_deadletters = true},
          .make_sink = make_s3,
          .dbt_profile = s3_profile};
}

Connector athena_sink() {
  return {.spec = {.plugin = "Athena",
                   .role = ConnectorRole::kDataSink,
                   .help = "Parquet files in S3, with their tables and partitions in Glue.",
                   .options = athena_options(),
                   .takes_deadletters = true},
          .make_sink = make_athena,
          .dbt_profile = athena_profile};
}

Connector glue_schema_sink() {
  return {
      .spec = {.plugin = "Glue",
               .role = ConnectorRole::kSchemaSink,
               .help = "Keeps Glue's tables and partitions in step with an `Athena` or `S3` sink.",
               .options = glue_options()},
      .serves = {"Athena", "S3"}};
}

}  // namespace skippr

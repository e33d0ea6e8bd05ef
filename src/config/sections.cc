#include "config/sections.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <vector>

namespace skippr {
namespace {

using enum OptionType;

constexpr std::int64_t kYearInSeconds = 31'536'000;
constexpr std::int64_t kLargestCount = std::numeric_limits<std::int32_t>::max();

std::vector<Option> store_keys() {
  return {
      {.name = "type",
       .help = "`sqlite` is a file in `data_dir`, or in `s3` mode objects in the bucket. `sled` "
               "means `sqlite`.",
       .default_value = "sqlite",
       .choices = {"sqlite", "sled", "dynamodb"}},
      {.name = "name", .help = "The DynamoDB table, which is created if need be."},
      {.name = "region", .help = "The table's region; that of the environment if unset."},
  };
}

std::vector<Option> transform_keys() {
  return {
      {.name = "namespace_fields",
       .type = kList,
       .help = "Fields whose values choose each record's namespace.",
       .env = "TRANSFORM_NAMESPACE_FIELDS"},
      {.name = "batch_partition_fields",
       .type = kList,
       .help = "Fields whose values partition the table.",
       .env = "TRANSFORM_BATCH_PARTITION_FIELDS"},
      {.name = "batch_time_fields",
       .type = kList,
       .help = "Time fields, as text or epoch; the first that a record has partitions it by time.",
       .env = "TRANSFORM_BATCH_TIME_FIELDS"},
      {.name = "batch_time_unit",
       .help = "The span of one time partition; a day if unset.",
       .env = "TRANSFORM_BATCH_TIME_UNIT",
       .choices = {"year", "month", "day", "hour"}},
      {.name = "batch_order_fields",
       .type = kList,
       .help = "Fields that sort the rows of a file.",
       .env = "TRANSFORM_BATCH_ORDER_FIELDS"},
      {.name = "flatten_events",
       .type = kBoolean,
       .help = "Turn nested objects into top-level columns, joining their names with `_`.",
       .default_value = "false",
       .env = "TRANSFORM_FLATTEN_EVENTS"},
      {.name = "record_field_path",
       .help = "The dotted path at which each document holds its records.",
       .env = "TRANSFORM_RECORD_FIELD_PATH"},
      {.name = "inject_fields",
       .type = kScalarMap,
       .help = "Constants to add to every record.",
       .env = "TRANSFORM_INJECT_FIELDS"},
      {.name = "drop_fields",
       .type = kList,
       .help = "Fields to leave out of every record.",
       .env = "TRANSFORM_DROP_FIELDS"},
  };
}

/// What a pipeline sets for all its tables, and `namespaces.<name>` for one.
std::vector<Option> table_keys() {
  return {
      {.name = "write_policy",
       .help = "How new rows meet those already in the table.",
       .default_value = "append",
       .choices = {"append", "merge_by_key", "replace_partition", "replace_table"}},
      {.name = "primary_key",
       .type = kList,
       .help = "The columns that identify a row for `merge_by_key`."},
      {.name = "version_field",
       .help = "Of two records with one key, the one with the higher value here wins."},
      {.name = "on_schema_change",
       .help = "What to do with a record that the schema cannot hold.",
       .default_value = "evolve",
       .choices = {"evolve", "deadletter", "fail"}},
      {.name = "columns",
       .type = kTextMap,
       .help = "Column types to use instead of inferred ones: `string`, `long`, `double`, "
               "`boolean`, `decimal(p,s)`, `date`, `timestamp`, `timestamptz`, `json`, `epoch_s`, "
               "`epoch_ms` or `epoch_us`."},
  };
}

std::vector<Option> namespace_keys() {
  std::vector<Option> keys = table_keys();
  for (Option& key : keys) key.default_value.reset();  // The pipeline's value is the default.
  return keys;
}

std::vector<Option> flow_keys() {
  return {
      {.name = "data_source", .help = "The entry of `data_sources` to read."},
      {.name = "data_sink",
       .help = "The entry of `data_sinks` to deliver to. Without one, rows stay in the WAL."},
      {.name = "schema_sink", .help = "The entry of `schema_sinks` that keeps the catalog."},
      {.name = "deadletter_sink",
       .help = "The entry of `deadletter_sinks` that receives rejected records."},
      {.name = "transform",
       .type = kObject,
       .help = "How records are reshaped and routed.",
       .members = transform_keys()},
      {.name = "data_dir",
       .type = kPath,
       .help = "The folder for the WAL and the journal, or in `s3` mode for temporary files.",
       .default_value = ".skippr",
       .env = "DATA_DIR"},
      {.name = "buffer_threshold_bytes",
       .type = kByteSize,
       .help = "Commit after this much source data. A continuous sync also delivers a backlog of "
               "this size.",
       .default_value = "1GiB",
       .min = 1},
      {.name = "buffer_threshold_seconds",
       .type = kInteger,
       .help = "Commit, and deliver, at least this often while records arrive.",
       .default_value = "10",
       .min = 0,
       .max = kYearInSeconds},
      {.name = "sync_frequency_seconds",
       .type = kInteger,
       .help = "How long a continuous sync waits before it looks for new data.",
       .default_value = "5",
       .min = 0,
       .max = kYearInSeconds},
      {.name = "min_free_bytes",
       .type = kByteSize,
       .help = "A continuous sync takes nothing in while the WAL's disk has less room than this.",
       .default_value = "512MiB"},
      {.name = "metadata_columns",
       .type = kBoolean,
       .help = "Add `_loaded_at`, `_commit` and `_source_uri` to every row.",
       .default_value = "false"},
      {.name = "cdc",
       .type = kObject,
       .help = "Change data capture.",
       .members =
           {{.name = "business_key_columns",
             .type = kList,
             .help =
                 "The columns that identify a changed row, in place of the source's own key."}}},
      {.name = "may_be_absent",
       .type = kList,
       .help = "Fields and tables that other keys name, and that the source may rightly lack."},
      {.name = "namespaces",
       .type = kObjectMap,
       .help = "Settings for single tables, which take the place of the pipeline's.",
       .members = namespace_keys()},
  };
}

std::vector<Option> limit_keys() {
  return {
      {.name = "max_deadletters",
       .type = kInteger,
       .help = "Fail a run that rejects more records than this.",
       .min = 0},
      {.name = "max_rewrite_bytes",
       .type = kByteSize,
       .help = "The largest table that a change of type may rewrite.",
       .default_value = "10GiB"},
      {.name = "max_record_bytes",
       .type = kByteSize,
       .help = "The largest record.",
       .default_value = "64MiB",
       .min = 1},
      {.name = "max_nesting",
       .type = kInteger,
       .help = "The deepest nesting in a record.",
       .default_value = "64",
       .min = 1,
       .max = 1000},
      {.name = "max_columns",
       .type = kInteger,
       .help = "The most leaf columns in a table.",
       .default_value = "10000",
       .min = 1,
       .max = kLargestCount},
      {.name = "max_namespaces",
       .type = kInteger,
       .help = "The most tables in the pipeline.",
       .default_value = "1000",
       .min = 1,
       .max = kLargestCount},
      {.name = "chunk_bytes",
       .type = kByteSize,
       .help = "How much source data one thread decodes at a time.",
       .default_value = "2MiB",
       .min = 1,
       .max = 1 << 30},
  };
}

}  // namespace

std::span<const Option> skippr_options() {
  static const std::vector<Option> kOptions = {
      {.name = "workspace",
       .help = "A name that keeps this project's state apart from others'.",
       .default_value = "default",
       .env = "WORKSPACE_NAME"},
      {.name = "tenant", .help = "The owner of the workspace, where several share one store."},
      {.name = "skipprd_el_storage_mode",
       .help = "Where the WAL and other state are kept.",
       .default_value = "local",
       .choices = {"local", "s3"}},
      {.name = "skippr_s3_bucket", .help = "The bucket for state in `s3` mode."},
      {.name = "wal_s3_bucket", .help = "A separate bucket for the WAL in `s3` mode."},
      {.name = "store",
       .type = kObject,
       .help = "Where the journal is kept.",
       .members = store_keys()},
      {.name = "lease_seconds",
       .type = kInteger,
       .help = "With a journal in S3 or DynamoDB: how long a silent writer keeps the lease.",
       .default_value = "15",
       .min = 1,
       .max = 3600},
      {.name = "wal_grace_seconds",
       .type = kInteger,
       .help = "With a journal in S3 or DynamoDB: how long a delivered segment stays for queries.",
       .default_value = "3600",
       .min = 0,
       .max = kYearInSeconds},
      {.name = "threads",
       .type = kInteger,
       .help = "Worker threads; one per core if unset.",
       .min = 1,
       .max = 1024},
      {.name = "memory_limit",
       .type = kByteSize,
       .help = "The budget for data in flight.",
       .default_value = "256MiB",
       .min = 1},
      {.name = "metrics_address",
       .help = "Where a continuous `skipprd sync` serves `/metrics` and `/health`, such as "
               "`127.0.0.1:9464`."},
      {.name = "plugin_registry",
       .help = "The `https`, `http` or `file` URL that other plugins are fetched from."},
  };
  return kOptions;
}

std::span<const Option> pipeline_options() {
  static const std::vector<Option> kOptions = [] {
    std::vector<Option> all = flow_keys();
    std::ranges::move(table_keys(), std::back_inserter(all));
    std::ranges::move(limit_keys(), std::back_inserter(all));
    return all;
  }();
  return kOptions;
}

const Option& version_option() {
  static const Option kVersion = {
      .name = "version", .help = "Refuse to run with any other release of this connector."};
  return kVersion;
}

}  // namespace skippr

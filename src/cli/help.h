#pragma once

#include <string_view>

/// What `--help` says about each command. The help of a flag is beside that flag, in main.cc.
namespace skippr::cli::help {

struct Command {
  std::string_view name;
  std::string_view summary;  ///< Also shown in the list of commands.
  std::string_view details;  ///< Shown last, exactly as written. It ends with examples.
};

inline constexpr Command kSkipprd{
    .name = "skipprd",
    .summary = "Load files, databases and streams into a lake or a warehouse, exactly once.",
    .details = R"(Run `skipprd COMMAND --help` to learn more about a command. Without --pipeline,
doctor, discover, sync, replay, status and verify work on every pipeline in the config.

Examples:
  skipprd init exports/ --pipeline shop   # Write skippr.yml for a folder of files
  skipprd sync --once                     # Load them
  skipprd query --sql "SELECT count(*) FROM shop.orders")"};

inline constexpr Command kInit{
    .name = "init",
    .summary = "Write a skippr.yml that loads your files into a local lake",
    .details =
        R"(It looks at the files' names and columns, sorts them into tables, and shows what it
chose and which files a sync would refuse. To change a choice, edit `tables` in the config.
It also adds Skippr's own folders to .gitignore. Run `skipprd sync --once` next to load the files.

Examples:
  skipprd init exports/
  skipprd init 'logs/*.json.gz' --pipeline logs)"};

inline constexpr Command kConnect{
    .name = "connect",
    .summary = "Add a source or a sink to the config, or change one",
    .details = R"(This edits skippr.yml, and keeps its comments and the keys that you do not name.

Examples:
  skipprd connect data-source file --pipeline shop --path exports/
  skipprd connect data-sink --help            # List the kinds of sink
  skipprd connect data-sink postgres --help   # List the settings of one kind)"};

inline constexpr Command kDataSource{.name = "data-source",
                                     .summary = "Set where a pipeline reads its records from",
                                     .details = R"(Examples:
  skipprd connect data-source file --pipeline shop --path exports/
  skipprd connect data-source kafka --pipeline clicks --brokers localhost:9092 --topic clicks)"};

inline constexpr Command kDataSink{.name = "data-sink",
                                   .summary = "Set where a pipeline writes its tables",
                                   .details = R"(Examples:
  skipprd connect data-sink file --output-dir out/
  skipprd connect data-sink postgres --database analytics --password '${POSTGRES_PASSWORD}')"};

inline constexpr Command kSchemaSink{
    .name = "schema-sink",
    .summary = "Set the catalog that a pipeline registers its tables in",
    .details = R"(Examples:
  skipprd connect schema-sink glue --glue-database-name analytics)"};

inline constexpr Command kDeadletterSink{
    .name = "deadletter-sink",
    .summary = "Set where a pipeline keeps the records that it cannot load",
    .details = R"(Examples:
  skipprd connect deadletter-sink file --output-dir deadletters/)"};

inline constexpr Command kDoctor{
    .name = "doctor",
    .summary = "Check the config, the source, the sinks and the write-ahead log",
    .details = R"(This changes no data. It exits with status 1 if a check finds an error.

Examples:
  skipprd doctor
  skipprd doctor --pipeline shop --output json)"};

inline constexpr Command kDiscover{
    .name = "discover",
    .summary = "Sample the source, and show the tables and columns it would give",
    .details = R"(This loads no rows. The next sync still reads all the records that were sampled.

Examples:
  skipprd discover
  skipprd discover --pipeline shop --output json)"};

inline constexpr Command kSync{
    .name = "sync",
    .summary = "Load new records from the source into the sink",
    .details =
        R"(Without --once or --full-refresh, this keeps running until you stop it. It is safe to
stop at any time: the next sync continues from the last commit.

Examples:
  skipprd sync --once                              # Load what is new, then exit
  skipprd sync --metrics-address 127.0.0.1:9464    # Run as a service
  skipprd sync --full-refresh --namespace orders   # Rebuild one table from the source)"};

inline constexpr Command kReplay{
    .name = "replay",
    .summary = "Try again to load the records that were rejected (deadletters)",
    .details = R"(Run this after you have fixed the config. It needs a deadletter sink.

Examples:
  skipprd query --sql "SELECT record, error FROM shop._dl_shop"   # See what was rejected
  skipprd replay --pipeline shop)"};

inline constexpr Command kDf{
    .name = "df",
    .summary = "Show a pipeline's rows",
    .details = R"(This includes rows that are committed but not yet delivered to the sink.

Examples:
  skipprd df --pipeline shop
  skipprd df --namespace orders --format csv > orders.csv)"};

inline constexpr Command kQuery{
    .name = "query",
    .summary = "Run SQL on the loaded tables",
    .details = R"(Name a table as PIPELINE.TABLE. The SQL is DuckDB's. Results include rows that are
committed but not yet delivered to the sink.

Examples:
  skipprd query --sql "SELECT count(*) FROM shop.orders"
  skipprd query --sql "SELECT * FROM shop.orders" --format parquet > orders.parquet
  skipprd query < report.sql)"};

inline constexpr Command kStatus{
    .name = "status",
    .summary = "Show each pipeline's recent runs, backlog, lag and last error",
    .details = R"(This works while a sync is running, and contacts neither the source nor the sink.

Examples:
  skipprd status
  skipprd status --pipeline shop --output json)"};

inline constexpr Command kVerify{
    .name = "verify",
    .summary = "Check that the sink's row counts match what was loaded",
    .details = R"(This exits with status 1 if it finds a difference.

Examples:
  skipprd verify                     # Compare row counts
  skipprd verify --source            # Also compare the values with the source
  skipprd verify --source --repair   # Reload what differs
  skipprd verify --accept            # After you have deleted rows on purpose)"};

inline constexpr Command kSchema{
    .name = "schema",
    .summary = "Show the columns and types of a pipeline's tables",
    .details = R"(For the same information as JSON, run `skipprd metadata show`.

Examples:
  skipprd schema --pipeline shop)"};

inline constexpr Command kMetadata{.name = "metadata",
                                   .summary = "Read a pipeline's metadata from a script",
                                   .details = R"(Examples:
  skipprd metadata show --pipeline shop)"};

inline constexpr Command kMetadataShow{
    .name = "show",
    .summary = "Print the columns and types of a pipeline's tables as JSON",
    .details = R"(Examples:
  skipprd metadata show --pipeline shop > schema.json)"};

inline constexpr Command kDbt{.name = "dbt",
                              .summary = "Print the files that dbt needs to find the loaded tables",
                              .details = R"(This does not run dbt.

Examples:
  skipprd dbt sources > models/sources.yml
  skipprd dbt profiles > profiles.yml)"};

inline constexpr Command kPlugin{
    .name = "plugin", .summary = "Publish a plugin that you have written", .details = R"(Examples:
  skipprd plugin publish build/sqlite.so registry/)"};

inline constexpr Command kPluginPublish{
    .name = "publish",
    .summary = "Add a compiled plugin to a registry folder",
    .details =
        R"(This loads the library to check it, so publish only code that you trust. To use the
plugin, set skippr.plugin_registry to the URL of the folder.

Examples:
  skipprd plugin publish build/sqlite.so registry/)"};

}  // namespace skippr::cli::help

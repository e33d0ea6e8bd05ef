#include "sources/postgres/settings.h"

#include <utility>

#include "connector/connector.h"
#include "connector/options/postgres_options.h"
#include "connector/stream_source.h"

namespace skippr::postgres::source {
namespace {

constexpr std::size_t kMaxNameBytes = 63;

void check_names(const Options& options, const Settings& settings) {
  const auto fits = [](const std::string& name) {
    return !name.empty() && name.size() <= kMaxNameBytes;
  };
  if (!fits(settings.slot) || settings.slot.find_first_not_of(
                                  "abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    options.reject("replication_slot_name", "this cannot name a slot",
                   "Use 1 to 63 small letters, digits and underscores.");
  }
  if (!fits(settings.publication) || settings.publication.contains('\\')) {
    options.reject("publication_name", "this cannot name a publication",
                   "Use 1 to 63 bytes, and no backslash.");
  }
}

}  // namespace

Settings read_settings(const Options& options, const ConnectorContext& context) {
  Settings settings;
  settings.endpoint = endpoint_of(ConnectorRole::kDataSource, options);
  if (options.text("cdc_mode") == "snapshot_then_cdc") settings.mode = Mode::kSnapshotThenCdc;
  if (options.text("cdc_mode") == "cdc_only") settings.mode = Mode::kCdcOnly;
  settings.tables = options.list("tables");
  settings.single_stream = single_stream(options);
  settings.cursor_field = options.optional_text("cursor_field").value_or("");
  settings.slot = options.text("replication_slot_name");
  settings.publication = options.text("publication_name");
  if (options.has("copy_connections")) {
    settings.copy_connections = static_cast<int>(options.integer("copy_connections"));
  }
  settings.pipeline = context.pipeline;
  settings.identity = context.identity;
  settings.read_ahead_bytes = context.read_ahead_bytes / 2;
  settings.log = context.log;
  settings.stop = context.stop;
  check_names(options, settings);
  if (!settings.cursor_field.empty() && settings.mode != Mode::kSnapshot) {
    options.reject("cursor_field", "replication finds the changes by itself",
                   "Remove it, or set `cdc_mode: snapshot`.");
  }
  return settings;
}

std::vector<Option> own_options() {
  std::vector<Option> options = {
      {.name = "tables",
       .type = OptionType::kList,
       .help = "The tables to load, as `name` or `schema.name`. Defaults to all tables in the "
               "`public` schema."},
      {.name = "cdc_mode",
       .help = "Whether to copy the tables, follow their changes, or both.",
       .default_value = "snapshot",
       .choices = {"snapshot", "snapshot_then_cdc", "cdc_only"}},
      {.name = "replication_slot_name",
       .help = "The logical replication slot to read changes from. Skippr creates it if it does "
               "not exist.",
       .default_value = "skippr_slot"},
      {.name = "publication_name",
       .help = "The publication that lists the tables to follow. Skippr creates it if it does not "
               "exist.",
       .default_value = "skippr_publication"},
      {.name = "cursor_field",
       .help = "In `snapshot` mode, a column whose value only increases, such as `updated_at`. "
               "From tables that have this column, each sync loads only the rows that are new "
               "since the last one."},
      {.name = "copy_connections",
       .type = OptionType::kInteger,
       .help = "The most connections that copy large tables at once. With 2 or more, one further "
               "connection holds their snapshot. Defaults to the number of cores, from 2 to 4, "
               "or to 1 through a pooler.",
       .min = 1,
       .max = 32}};
  return with_connection_options(ConnectorRole::kDataSource, std::move(options));
}

}  // namespace skippr::postgres::source

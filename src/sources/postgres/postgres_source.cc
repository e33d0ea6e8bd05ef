#include "sources/postgres/postgres_source.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sources/postgres/copier.h"
#include "sources/postgres/mirrored_tables.h"
#include "sources/postgres/replication.h"
#include "sources/postgres/snapshots.h"
#include "sources/postgres/survey.h"

namespace skippr {
namespace postgres::source {
namespace {

constexpr std::size_t kMaxNameBytes = 63;

class PostgresSource final : public StreamSource {
 public:
  explicit PostgresSource(Settings settings) : settings_(std::move(settings)) {}

  StreamTraits traits() const override {
    if (replicates()) return {.can_start_over = settings_.mode == Mode::kSnapshotThenCdc};
    return {.is_bounded = true,
            .can_start_over = true,
            .poll_interval = std::chrono::seconds(settings_.cursor_field.empty() ? 3600 : 60)};
  }

  std::unique_ptr<Subscription> subscribe(Intake& intake, bool once) override {
    return replicates() ? subscribe_to_changes(settings_, intake, once)
                        : subscribe_to_snapshot(settings_, intake);
  }

  void preview(Intake& intake) override {
    Copier copier(settings_, intake);
    for (Route& route : plan(intake)) {
      if (route.table.is_readable) copier.queue({std::move(route), kSampleClauses});
    }
    while (!copier.copy_some()) {
    }
  }

  std::string probe(Intake& intake) override {
    return fmt::format("Postgres has {} to {}", counted(plan(intake).size(), "table"),
                       replicates() ? "replicate" : "copy");
  }

  void rewind(const std::string& stream, Positions& positions) const override {
    const std::string prefix = fmt::format("cursor/{}/", stream);
    std::erase_if(positions, [&](const auto& entry) { return entry.first.starts_with(prefix); });
    if (const auto copied = positions.find(kTablesPosition); copied != positions.end()) {
      MirroredTables tables(copied->second);
      tables.forget(stream);
      copied->second = tables.to_text();
    }
  }

  void tear_down(const Positions& positions) override {
    // What a pipeline made while it replicated is still its own after a change of mode.
    if (replicates() || positions.contains(kPublicationPosition)) {
      remove_from_source(settings_, positions);
    }
  }

 private:
  bool replicates() const { return settings_.mode != Mode::kSnapshot; }

  std::vector<Route> plan(Intake& intake) const {
    const auto session = open_session(settings_);
    Catalog catalog(*session);
    if (!replicates()) return plan_snapshot(catalog, settings_, intake);
    Admission admission(settings_, catalog, intake);
    return survey_source(settings_, *session, admission, intake).routes;
  }

  Settings settings_;
};

Endpoint endpoint_of(const Options& options) {
  Endpoint endpoint;
  if (options.has("connection_string")) {
    endpoint.connection_string = options.secret("connection_string").reveal();
  }
  auto& keywords = endpoint.keywords;
  for (const char* name : {"host", "user", "sslmode"}) {
    if (options.has(name)) keywords[name] = options.text(name);
  }
  if (options.has("port")) keywords["port"] = std::to_string(options.integer("port"));
  if (options.has("password")) keywords["password"] = options.secret("password").reveal();
  if (options.has("database")) keywords["dbname"] = options.text("database");
  if (!options.has("connection_string")) keywords.try_emplace("host", "localhost");
  return endpoint;
}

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

std::unique_ptr<StreamSource> make(const Options& options, const ConnectorContext& context) {
  Settings settings;
  settings.endpoint = endpoint_of(options);
  if (options.text("cdc_mode") == "snapshot_then_cdc") settings.mode = Mode::kSnapshotThenCdc;
  if (options.text("cdc_mode") == "cdc_only") settings.mode = Mode::kCdcOnly;
  settings.tables = options.list("tables");
  settings.single_stream = single_stream(options);
  settings.cursor_field = options.optional_text("cursor_field").value_or("");
  settings.slot = options.text("replication_slot_name");
  settings.publication = options.text("publication_name");
  settings.pipeline = context.pipeline;
  settings.identity = context.identity;
  settings.log = context.log;
  settings.stop = context.stop;
  check_names(options, settings);
  if (!settings.cursor_field.empty() && settings.mode != Mode::kSnapshot) {
    options.reject("cursor_field", "replication finds the changes by itself",
                   "Remove it, or set `cdc_mode: snapshot`.");
  }
  return std::make_unique<PostgresSource>(std::move(settings));
}

std::vector<Option> own_options() {
  return {
      {.name = "host",
       .help = "The server's name or address, or the folder of its socket. Without it, localhost."},
      {.name = "port",
       .type = OptionType::kInteger,
       .help = "The server's port. Without it, 5432.",
       .min = 1,
       .max = 65535},
      {.name = "user", .help = "The role that reads. Without it, the system user's name."},
      {.name = "password", .help = "That role's password.", .secret = true},
      {.name = "database", .help = "The database to read. Without it, the role's namesake."},
      {.name = "connection_string",
       .help = "A `postgresql://` URI, or `key=value` pairs. The other keys outrank its parts.",
       .secret = true},
      {.name = "sslmode",
       .help = "How far to insist on TLS. Without it, TLS is used if the server has it.",
       .choices = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}},
      {.name = "tables",
       .type = OptionType::kList,
       .help = "The tables to load, as `name` or `schema.name`. Without it, all of them."},
      {.name = "cdc_mode",
       .help = "Whether to copy the tables, follow their changes, or both.",
       .default_value = "snapshot",
       .choices = {"snapshot", "snapshot_then_cdc", "cdc_only"}},
      {.name = "replication_slot_name",
       .help = "The slot that keeps the changes. It is created if need be.",
       .default_value = "skippr_slot"},
      {.name = "publication_name",
       .help = "The publication that lists the tables. It is created if need be.",
       .default_value = "skippr_publication"},
      {.name = "cursor_field",
       .help = "In `snapshot` mode, a column that rises, by which only new rows are read."}};
}

}  // namespace
}  // namespace postgres::source

Connector postgres_source() {
  return {.spec = ConnectorSpec{.plugin = "Postgres",
                                .role = ConnectorRole::kDataSource,
                                .help = "The tables of a PostgreSQL database, and their changes.",
                                .options = with_source_options(postgres::source::own_options())},
          .make_stream_source = postgres::source::make};
}

}  // namespace skippr

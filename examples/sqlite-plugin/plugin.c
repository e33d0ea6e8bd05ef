// A Skippr sink that writes each namespace to a table of one SQLite file. Start reading here.

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "database.h"
#include "rows.h"
#include "skippr_plugin.h"
#include "table.h"

/// A marker does not outlive its table: Skippr must notice that the rows are gone.
static void load_marker(struct Database* db, struct SkipprMarker* marker) {
  if (!has_table(db, "_skippr_markers") || !has_table(db, db->table)) return;
  sqlite3_stmt* query = prepare(
      db, "SELECT wal_id, last_commit FROM _skippr_markers WHERE table_name = %Q", db->table);
  if (step(db, query)) {
    snprintf(marker->wal_id, sizeof marker->wal_id, "%s", sqlite3_column_text(query, 0));
    marker->commit = sqlite3_column_int64(query, 1);
  }
  sqlite3_finalize(query);
}

static void store_marker(struct Database* db, const struct SkipprMarker* marker) {
  execute(db,
          "CREATE TABLE IF NOT EXISTS _skippr_markers "
          "(table_name TEXT PRIMARY KEY, wal_id TEXT NOT NULL, last_commit INTEGER NOT NULL)");
  execute(db, "INSERT OR REPLACE INTO _skippr_markers VALUES (%Q, %Q, %lld)", db->table,
          marker->wal_id, (long long)marker->commit);
}

/// Each call opens the file anew, so the host is all that an instance needs.
static int open_sink(struct SkipprHost* host, void** instance) {
  *instance = host;
  return 0;
}

static void close_sink(void* instance) { (void)instance; }

static int read_marker(void* instance, const char* table, struct SkipprMarker* marker) {
  struct SkipprHost* host = instance;
  if (access(host->option(host, "path"), F_OK) != 0 && errno == ENOENT) return 0;
  struct Database db;
  open_database(&db, host, table, /*create=*/false);
  load_marker(&db, marker);
  return close_database(&db);
}

static int apply(void* instance, const struct SkipprBatch* batch) {
  struct Database db;
  open_database(&db, instance, batch->table, /*create=*/true);
  execute(&db, "BEGIN IMMEDIATE");
  struct SkipprMarker found = {0};
  load_marker(&db, &found);
  if (strcmp(found.wal_id, batch->previous.wal_id) != 0 || found.commit != batch->previous.commit) {
    fail(&db, SKIPPR_ERROR_CONFLICT, "Let only one pipeline write to it.",
         "%s was changed by another writer", db.table);
  }
  fit_table(&db, batch);
  write_rows(&db, batch);
  store_marker(&db, &batch->marker);
  execute(&db, "COMMIT");
  return close_database(&db);
}

static const struct SkipprOption kOptions[] = {
    {.name = "path", .type = SKIPPR_OPTION_PATH, .help = "The database file.", .required = 1},
    {.name = "busy_timeout_ms",
     .type = SKIPPR_OPTION_INTEGER,
     .help = "How long to wait for another connection's lock.",
     .default_value = "30000"},
};

static const struct SkipprSink kSink = {
    .policies =
        SKIPPR_APPEND | SKIPPR_MERGE_BY_KEY | SKIPPR_REPLACE_PARTITION | SKIPPR_REPLACE_TABLE,
    .text_types = SKIPPR_TEXT_NESTED | SKIPPR_TEXT_DECIMALS | SKIPPR_TEXT_TIMES,
    .open = open_sink,
    .read_marker = read_marker,
    .apply = apply,
    .close = close_sink,
};

const struct SkipprPlugin* skippr_plugin(void) {
  static const struct SkipprPlugin kPlugin = {
      .abi = SKIPPR_PLUGIN_ABI,
      .name = "Sqlite",
      .version = "1.0.0",
      .options = kOptions,
      .option_count = sizeof kOptions / sizeof *kOptions,
      .sink = &kSink,
  };
  return &kPlugin;
}

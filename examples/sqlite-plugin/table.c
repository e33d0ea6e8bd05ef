#include "table.h"

#include <string.h>

/// Decimals, times and nested values arrive as text, which keeps them exact.
static const char* sql_type(const char* type) {
  static const char* const kTypes[][2] = {{"boolean", "BOOLEAN"}, {"int", "INTEGER"},
                                          {"long", "INTEGER"},    {"float", "REAL"},
                                          {"double", "REAL"},     {"binary", "BLOB"}};
  for (size_t index = 0; index < sizeof kTypes / sizeof *kTypes; ++index) {
    if (strcmp(type, kTypes[index][0]) == 0) return kTypes[index][1];
  }
  return "TEXT";
}

bool has_table(struct Database* db, const char* name) {
  return finds_a_row(db, "SELECT 1 FROM pragma_table_info(%Q)", name);
}

/// _skippr_columns tells our columns from those that a user adds, which are never changed.
static void claim_column(struct Database* db, const char* name) {
  execute(db, "INSERT OR IGNORE INTO _skippr_columns VALUES (%Q, %Q)", db->table, name);
}

static void create_table(struct Database* db, const struct SkipprBatch* batch) {
  execute(db, "DELETE FROM _skippr_columns WHERE table_name = %Q", db->table);
  sqlite3_str* columns = sqlite3_str_new(NULL);
  for (int index = 0; index < batch->column_count; ++index) {
    const struct SkipprColumn* column = &batch->columns[index];
    sqlite3_str_appendf(columns, "%s\"%w\" %s", index == 0 ? "" : ", ", column->name,
                        sql_type(column->type));
    claim_column(db, column->name);
  }
  execute(db, "CREATE TABLE \"%w\" (%z)", db->table, finish(db, columns));
}

static void drop_index(struct Database* db) {
  execute(db, "DROP INDEX IF EXISTS \"_skippr_index_%w\"", db->table);
}

static void drop_column(struct Database* db, const char* name) {
  drop_index(db);
  execute(db, "ALTER TABLE \"%w\" DROP COLUMN \"%w\"", db->table, name);
}

/// SQLite cannot change a column's type, so a new column takes over.
static void retype_column(struct Database* db, const char* name, const char* type) {
  execute(db, "ALTER TABLE \"%w\" ADD COLUMN _skippr_new %s", db->table, type);
  execute(db, "UPDATE \"%w\" SET _skippr_new = CAST(\"%w\" AS %s)", db->table, name, type);
  drop_column(db, name);
  execute(db, "ALTER TABLE \"%w\" RENAME COLUMN _skippr_new TO \"%w\"", db->table, name);
}

static void fit_column(struct Database* db, const char* name, const char* type) {
  if (finds_a_row(db, "SELECT 1 FROM pragma_table_info(%Q) WHERE name = %Q AND type = %Q",
                  db->table, name, type)) {
    return;
  }
  if (!finds_a_row(db, "SELECT 1 FROM pragma_table_info(%Q) WHERE name = %Q", db->table, name)) {
    execute(db, "ALTER TABLE \"%w\" ADD COLUMN \"%w\" %s", db->table, name, type);
    claim_column(db, name);
  } else if (finds_a_row(db, "SELECT 1 FROM _skippr_columns WHERE table_name = %Q AND name = %Q",
                         db->table, name)) {
    retype_column(db, name, type);
  } else {
    fail(db, SKIPPR_ERROR_CONFIG, "Change its type, or rename it.",
         "%s.%s was not made by Skippr and is not %s", db->table, name, type);
  }
}

static void drop_other_columns(struct Database* db, const struct SkipprBatch* batch) {
  sqlite3_str* names = sqlite3_str_new(NULL);
  for (int index = 0; index < batch->column_count; ++index) {
    sqlite3_str_appendf(names, "%s%Q", index == 0 ? "" : ", ", batch->columns[index].name);
  }
  sqlite3_stmt* next = prepare(db,
                               "DELETE FROM _skippr_columns WHERE rowid = (SELECT rowid FROM "
                               "_skippr_columns WHERE table_name = %Q AND name NOT IN (%z) AND "
                               "name IN (SELECT name FROM pragma_table_info(%Q))) RETURNING name",
                               db->table, finish(db, names), db->table);
  while (step(db, next)) {
    char* name = sqlite3_mprintf("%s", sqlite3_column_text(next, 0));
    sqlite3_reset(next);
    drop_column(db, name);
    sqlite3_free(name);
  }
  sqlite3_finalize(next);
}

void fit_table(struct Database* db, const struct SkipprBatch* batch) {
  execute(db,
          "CREATE TABLE IF NOT EXISTS _skippr_columns "
          "(table_name TEXT, name TEXT, PRIMARY KEY (table_name, name))");
  if (!has_table(db, db->table)) {
    create_table(db, batch);
    return;
  }
  const bool replaces = batch->policy == SKIPPR_REPLACE_TABLE;
  if (replaces) execute(db, "DELETE FROM \"%w\"", db->table);
  for (int index = 0; index < batch->column_count; ++index) {
    fit_column(db, batch->columns[index].name, sql_type(batch->columns[index].type));
  }
  if (replaces) drop_other_columns(db, batch);
}

void index_table(struct Database* db, char* expressions) {
  char* sql = sqlite3_mprintf("CREATE INDEX \"_skippr_index_%w\" ON \"%w\" (%z)", db->table,
                              db->table, expressions);
  if (!finds_a_row(db, "SELECT 1 FROM sqlite_master WHERE sql = %Q", sql)) {
    drop_index(db);
    execute(db, "%s", sql);
  }
  sqlite3_free(sql);
}

#include "statements.h"

#include <string.h>

#include "table.h"

enum Side { kStored, kIncoming };

static bool is_decimal(const struct SkipprValue* value) {
  return strncmp(value->type, "decimal", strlen("decimal")) == 0;
}

/// Orders decimals of one scale, as text.
static int compare_decimals(void* unused, int a_size, const void* a, int b_size, const void* b) {
  (void)unused;
  const bool a_negative = a_size > 0 && *(const char*)a == '-';
  const bool b_negative = b_size > 0 && *(const char*)b == '-';
  if (a_negative != b_negative) return a_negative ? -1 : 1;
  const int order = a_size != b_size ? a_size - b_size : memcmp(a, b, (size_t)a_size);
  return a_negative ? -order : order;
}

/// How much of an ISO 8601 time names the unit that it falls in.
static int unit_length(const char* unit) {
  if (strcmp(unit, "year") == 0) return strlen("2031");
  if (strcmp(unit, "month") == 0) return strlen("2031-03");
  return strcmp(unit, "day") == 0 ? strlen("2031-03-04") : strlen("2031-03-04T09");
}

/// SQL for the value in a row, which compares as the value does.
static char* expression(const struct SkipprBatch* batch, const struct SkipprValue* value,
                        enum Side side) {
  char* sql = side == kStored ? sqlite3_mprintf("\"%w\"", batch->columns[value->column].name)
                              : sqlite3_mprintf("?%d", value->column + 1);
  if (value->member != NULL) {
    sql = sqlite3_mprintf(is_decimal(value) ? "nullif(%z -> '$.%q', 'null')" : "(%z ->> '$.%q')",
                          sql, value->member);
  }
  if (value->unit != NULL)
    return sqlite3_mprintf("substr(%z, 1, %d)", sql, unit_length(value->unit));
  if (value != batch->version) return sql;
  if (is_decimal(value)) return sqlite3_mprintf("%z COLLATE skippr_decimal", sql);
  // With its Z, 09:00:00Z would sort after 09:00:00.5Z.
  return strcmp(value->type, "timestamptz") == 0 ? sqlite3_mprintf("rtrim(%z, 'Z')", sql) : sql;
}

/// SQL for whether a stored row has the same values as the incoming one. Indexes them as well.
static char* match(struct Database* db, const struct SkipprBatch* batch,
                   const struct SkipprValue* values, int count) {
  if (count == 0) return sqlite3_mprintf("1");
  sqlite3_str* indexed = sqlite3_str_new(NULL);
  sqlite3_str* test = sqlite3_str_new(NULL);
  for (int index = 0; index < count; ++index) {
    const struct SkipprValue* value = &values[index];
    sqlite3_str_appendf(indexed, "%s%z", index == 0 ? "" : ", ", expression(batch, value, kStored));
    sqlite3_str_appendf(test, "%s%z IS %z", index == 0 ? "" : " AND ",
                        expression(batch, value, kStored), expression(batch, value, kIncoming));
  }
  index_table(db, finish(db, indexed));
  return finish(db, test);
}

static sqlite3_stmt* prepare_note_partition(struct Database* db, const struct SkipprBatch* batch) {
  sqlite3_str* columns = sqlite3_str_new(NULL);
  sqlite3_str* values = sqlite3_str_new(NULL);
  sqlite3_str* test = sqlite3_str_new(NULL);
  for (int index = 0; index < batch->partition_count; ++index) {
    char* value = expression(batch, &batch->partition[index], kIncoming);
    sqlite3_str_appendf(columns, ", p%d", index);
    sqlite3_str_appendf(values, ", %s", value);
    sqlite3_str_appendf(test, " AND p%d IS %z", index, value);
  }
  char* names = finish(db, columns);
  execute(db, "CREATE TEMP TABLE _skippr_partitions (seen%s, UNIQUE (seen%z))", names, names);
  return prepare(db,
                 "INSERT INTO _skippr_partitions SELECT 1%z WHERE NOT EXISTS "
                 "(SELECT 1 FROM _skippr_partitions WHERE seen = 1%z)",
                 finish(db, values), finish(db, test));
}

static sqlite3_stmt* prepare_displace(struct Database* db, const struct SkipprBatch* batch,
                                      const char* same_key) {
  if (batch->version == NULL)
    return prepare(db, "DELETE FROM \"%w\" WHERE %s", db->table, same_key);
  return prepare(db, "DELETE FROM \"%w\" WHERE %s AND (?%d OR %z IS NULL OR %z <= %z)", db->table,
                 same_key, batch->column_count + 1, expression(batch, batch->version, kStored),
                 expression(batch, batch->version, kStored),
                 expression(batch, batch->version, kIncoming));
}

static sqlite3_stmt* prepare_insert(struct Database* db, const struct SkipprBatch* batch,
                                    const char* same_key) {
  sqlite3_str* names = sqlite3_str_new(NULL);
  sqlite3_str* values = sqlite3_str_new(NULL);
  for (int index = 0; index < batch->column_count; ++index) {
    sqlite3_str_appendf(names, "%s\"%w\"", index == 0 ? "" : ", ", batch->columns[index].name);
    sqlite3_str_appendf(values, "%s?%d", index == 0 ? "" : ", ", index + 1);
  }
  if (same_key != NULL) {
    sqlite3_str_appendf(values, " WHERE NOT ?%d AND NOT EXISTS (SELECT 1 FROM \"%w\" WHERE %s)",
                        batch->column_count + 1, db->table, same_key);
  }
  return prepare(db, "INSERT INTO \"%w\" (%z) SELECT %z", db->table, finish(db, names),
                 finish(db, values));
}

struct Statements prepare_statements(struct Database* db, const struct SkipprBatch* batch) {
  struct Statements statements = {0};
  if (db->status != 0) return statements;
  check(db, sqlite3_create_collation(db->connection, "skippr_decimal", SQLITE_UTF8, NULL,
                                     compare_decimals));
  if (batch->policy == SKIPPR_REPLACE_PARTITION) {
    statements.note_partition = prepare_note_partition(db, batch);
    statements.clear_partition =
        prepare(db, "DELETE FROM \"%w\" WHERE %z", db->table,
                match(db, batch, batch->partition, batch->partition_count));
  }
  char* same_key = batch->key_count > 0 ? match(db, batch, batch->key, batch->key_count) : NULL;
  if (same_key != NULL) statements.displace = prepare_displace(db, batch, same_key);
  statements.insert = prepare_insert(db, batch, same_key);
  sqlite3_free(same_key);
  return statements;
}

void finalize_statements(struct Statements* statements) {
  sqlite3_finalize(statements->note_partition);
  sqlite3_finalize(statements->clear_partition);
  sqlite3_finalize(statements->displace);
  sqlite3_finalize(statements->insert);
}

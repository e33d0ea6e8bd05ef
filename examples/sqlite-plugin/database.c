#include "database.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

/// SQLite reports whatever keeps this from working.
static void create_parent_folders(const char* file) {
  char* path = sqlite3_mprintf("%s", file);
  for (char* slash = path; slash != NULL && (slash = strchr(slash + 1, '/')) != NULL;) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
  sqlite3_free(path);
}

void open_database(struct Database* db, struct SkipprHost* host, const char* table, bool create) {
  // SQLite keeps such names for itself, and no namespace starts with an underscore.
  const char* prefix = strncmp(table, "sqlite_", strlen("sqlite_")) == 0 ? "_" : "";
  *db = (struct Database){.host = host, .table = sqlite3_mprintf("%s%s", prefix, table)};
  if (db->table == NULL) check(db, SQLITE_NOMEM);

  const char* path = host->option(host, "path");
  if (create) create_parent_folders(path);
  const int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
  check(db, sqlite3_open_v2(path, &db->connection, flags, NULL));
  execute(db, "PRAGMA busy_timeout = %s; PRAGMA synchronous = EXTRA",
          host->option(host, "busy_timeout_ms"));
}

int close_database(struct Database* db) {
  sqlite3_close(db->connection);
  sqlite3_free(db->table);
  return db->status;
}

void fail(struct Database* db, enum SkipprErrorKind kind, const char* hint, const char* format,
          ...) {
  if (db->status != 0) return;
  va_list arguments;
  va_start(arguments, format);
  char* message = sqlite3_mprintf("%s: %z", db->host->option(db->host, "path"),
                                  sqlite3_vmprintf(format, arguments));
  va_end(arguments);
  db->status = db->host->fail(db->host, kind, message, hint);
  sqlite3_free(message);
}

void check(struct Database* db, int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const char* reason = sqlite3_errmsg(code == SQLITE_NOMEM ? NULL : db->connection);
  switch (code) {
    case SQLITE_BUSY:
      fail(db, SKIPPR_ERROR_RETRYABLE, "End the other transaction, or raise `busy_timeout_ms`.",
           "%s", reason);
      break;
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
      fail(db, SKIPPR_ERROR_RETRYABLE, "Check the disk and the memory.", "%s", reason);
      break;
    case SQLITE_CORRUPT:
      fail(db, SKIPPR_ERROR_CORRUPT_STATE, "Restore the file.", "%s", reason);
      break;
    default: fail(db, SKIPPR_ERROR_CONFIG, "Check `path`, and the table.", "%s", reason);
  }
}

char* finish(struct Database* db, sqlite3_str* text) {
  check(db, sqlite3_str_errcode(text));
  return sqlite3_str_finish(text);
}

static char* format_sql(struct Database* db, const char* format, va_list arguments) {
  char* sql = sqlite3_vmprintf(format, arguments);
  if (sql == NULL) check(db, SQLITE_NOMEM);
  return sql;
}

static sqlite3_stmt* compile(struct Database* db, char* sql) {
  sqlite3_stmt* statement = NULL;
  if (db->status == 0) check(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL));
  sqlite3_free(sql);
  return statement;
}

void execute(struct Database* db, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* sql = format_sql(db, format, arguments);
  va_end(arguments);
  if (db->status == 0) check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
  sqlite3_free(sql);
}

sqlite3_stmt* prepare(struct Database* db, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  sqlite3_stmt* statement = compile(db, format_sql(db, format, arguments));
  va_end(arguments);
  return statement;
}

bool finds_a_row(struct Database* db, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  sqlite3_stmt* statement = compile(db, format_sql(db, format, arguments));
  va_end(arguments);
  const bool found = step(db, statement);
  sqlite3_finalize(statement);
  return found;
}

bool step(struct Database* db, sqlite3_stmt* statement) {
  if (db->status != 0) return false;
  const int code = sqlite3_step(statement);
  check(db, code);
  return code == SQLITE_ROW;
}

// One connection, for one call of Skippr's. Its first failure is reported to Skippr and makes every
// later step do nothing, so that callers need not check each.

#ifndef DATABASE_H
#define DATABASE_H

#include <sqlite3.h>
#include <stdbool.h>

#include "skippr_plugin.h"

struct Database {
  struct SkipprHost* host;
  sqlite3* connection;
  char* table;  ///< The name in SQLite of the table that the call is about.
  int status;   ///< What to return to Skippr.
};

void open_database(struct Database* db, struct SkipprHost* host, const char* table, bool create);

/// Rolls back whatever was not committed, and returns the status.
int close_database(struct Database* db);

// Formats are SQLite's: "%w" for a name, %Q for text.

void fail(struct Database* db, enum SkipprErrorKind kind, const char* hint, const char* format,
          ...);
void execute(struct Database* db, const char* format, ...);
bool finds_a_row(struct Database* db, const char* format, ...);
sqlite3_stmt* prepare(struct Database* db, const char* format, ...);

/// Whether the statement gave a row.
bool step(struct Database* db, sqlite3_stmt* statement);

/// Fails unless `code` is one of SQLite's successes.
void check(struct Database* db, int code);

/// Ends `text`, for a %z to use and free.
char* finish(struct Database* db, sqlite3_str* text);

#endif

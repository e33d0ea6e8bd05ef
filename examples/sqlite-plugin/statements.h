#ifndef STATEMENTS_H
#define STATEMENTS_H

#include "database.h"

/// What is run for each row, in this order, with the stream's columns as ?1, ?2 and so on. Those
/// that the batch does not need are NULL.
struct Statements {
  sqlite3_stmt* note_partition;   ///< Changes a row the first time that a partition is seen.
  sqlite3_stmt* clear_partition;  ///< Is run only then.
  sqlite3_stmt* displace;         ///< Removes the key's row, unless that wins.
  sqlite3_stmt* insert;
};

struct Statements prepare_statements(struct Database* db, const struct SkipprBatch* batch);
void finalize_statements(struct Statements* statements);

#endif

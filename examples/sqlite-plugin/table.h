#ifndef TABLE_H
#define TABLE_H

#include "database.h"

bool has_table(struct Database* db, const char* name);

/// Creates the table, or adds and widens its columns. Under SKIPPR_REPLACE_TABLE, also empties it.
void fit_table(struct Database* db, const struct SkipprBatch* batch);

/// Gives the table an index on `expressions`, which it frees, in place of any earlier one.
void index_table(struct Database* db, char* expressions);

#endif

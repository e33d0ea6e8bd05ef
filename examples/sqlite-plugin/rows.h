#ifndef ROWS_H
#define ROWS_H

#include "database.h"

/// Applies every row of the batch to a table that has its columns.
void write_rows(struct Database* db, const struct SkipprBatch* batch);

#endif

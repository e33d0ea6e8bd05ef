#include "rows.h"

#include <math.h>
#include <stddef.h>

#include "statements.h"

static bool bit(const void* bits, int64_t index) {
  return (((const uint8_t*)bits)[index / 8] >> (index % 8) & 1) != 0;
}

/// SQLite would store NaN as NULL.
static int bind_real(sqlite3_stmt* statement, int parameter, double value) {
  return isnan(value) ? sqlite3_bind_text(statement, parameter, "NaN", -1, SQLITE_STATIC)
                      : sqlite3_bind_double(statement, parameter, value);
}

/// `format` is Arrow's letter for the column's type. The plugin's `text_types` leave only these.
static int bind(sqlite3_stmt* statement, int parameter, char format,
                const struct ArrowArray* column, int64_t row) {
  const int64_t at = column->offset + row;
  const void* values = column->buffers[1];
  if (column->buffers[0] != NULL && !bit(column->buffers[0], at)) {
    return sqlite3_bind_null(statement, parameter);
  }
  switch (format) {
    case 'b': return sqlite3_bind_int(statement, parameter, bit(values, at));
    case 'i': return sqlite3_bind_int(statement, parameter, ((const int32_t*)values)[at]);
    case 'l': return sqlite3_bind_int64(statement, parameter, ((const int64_t*)values)[at]);
    case 'f': return bind_real(statement, parameter, ((const float*)values)[at]);
    case 'g': return bind_real(statement, parameter, ((const double*)values)[at]);
    default: break;
  }
  const int32_t* offsets = values;
  const int size = offsets[at + 1] - offsets[at];
  const char* bytes = size == 0 ? "" : (const char*)column->buffers[2] + offsets[at];
  return format == 'z' ? sqlite3_bind_blob(statement, parameter, bytes, size, SQLITE_STATIC)
                       : sqlite3_bind_text(statement, parameter, bytes, size, SQLITE_STATIC);
}

/// Returns whether the statement changed anything.
static bool run(struct Database* db, sqlite3_stmt* statement, const struct ArrowSchema* schema,
                const struct ArrowArray* rows, int64_t row) {
  if (statement == NULL) return false;
  for (int index = 0; index < sqlite3_bind_parameter_count(statement); ++index) {
    check(db, bind(statement, index + 1, schema->children[index]->format[0], rows->children[index],
                   rows->offset + row));
  }
  step(db, statement);
  sqlite3_reset(statement);
  return sqlite3_changes(db->connection) > 0;
}

static bool check_stream(struct Database* db, struct ArrowArrayStream* stream, int code) {
  if (code != 0) fail(db, SKIPPR_ERROR_RETRYABLE, NULL, "%s", stream->get_last_error(stream));
  return code == 0;
}

void write_rows(struct Database* db, const struct SkipprBatch* batch) {
  struct ArrowArrayStream* stream = batch->rows;
  struct ArrowSchema schema;
  if (!check_stream(db, stream, stream->get_schema(stream, &schema))) return;
  struct Statements statements = prepare_statements(db, batch);
  struct ArrowArray rows;
  while (db->status == 0 && check_stream(db, stream, stream->get_next(stream, &rows)) &&
         rows.release != NULL) {
    for (int64_t row = 0; row < rows.length && db->status == 0; ++row) {
      if (run(db, statements.note_partition, &schema, &rows, row)) {
        run(db, statements.clear_partition, &schema, &rows, row);
      }
      run(db, statements.displace, &schema, &rows, row);
      run(db, statements.insert, &schema, &rows, row);
    }
    rows.release(&rows);
  }
  finalize_statements(&statements);
  schema.release(&schema);
}

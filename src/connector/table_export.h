// Reading back the rows of a sink that has no files for SQL to open.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connector/sink.h"
#include "decode/formats/chunk.h"

namespace skippr {

/// The part of a table that is wanted. More may be read, but only this part is sure to be right.
struct TableSlice {
  /// Top-level columns, beside those of the merge key and the version. With none, all of them.
  std::vector<std::string> columns;
  /// If set, only the rows with these values. Its columns are named and typed as the table's.
  Rows keys;
};

/// A request for the rows of a sink's table.
struct ExportRequest {
  /// The whole table, as the WAL has it.
  const Schema& schema;
  /// The stored columns to read, which are some of those.
  const Schema& columns;
  /// As in TableSlice.
  Rows keys;
  /// Gets a few megabytes at a time, in arrow_schema(columns).
  std::function<void(const arrow::RecordBatch&)> take;
};

/// One state of a sink's table.
struct TableExport {
  /// With no `files`.
  Landed landed;
  /// Reads the rows of that state. False if the table has moved on, and what was read is void.
  ///
  /// Someone may have stored a value that the WAL's type cannot hold. It reads as a stand-in, such
  /// as the greatest value of that type, so that it differs from a null too.
  std::function<bool(const ExportRequest&)> read;
};

/// What such a Sink implements too.
class TableExporter {
 public:
  virtual ~TableExporter() = default;

  /// Writes nothing, and takes no lock that outlasts a call. A missing table has no marker or rows.
  virtual TableExport open_export(const std::string& table) = 0;
};

}  // namespace skippr

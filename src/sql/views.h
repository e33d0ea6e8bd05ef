#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/schema.h"

namespace skippr::sql {

/// Parquet files whose field ids mean the same.
struct FileSet {
  std::vector<std::string> paths;
  /// The files' id for each of the schema's, if they differ. Then an unlisted field is absent.
  std::optional<std::map<int, int>> field_ids;
};

/// A table at one moment: files that between them hold each of its rows once.
struct TableView {
  std::string name;
  Schema schema;
  std::vector<FileSet> files;
};

/// A SELECT of the table's rows under its current schema, whichever schemas its files were written
/// under. Reads the files' footers.
std::string select_table(const TableView& table);

/// A SELECT of all `tables`, which must exist in `pipeline`, with their columns united by name and
/// `_namespace` added. A column whose types cannot be united exactly becomes text.
std::string select_united(const std::string& pipeline, std::span<const TableView> tables);

}  // namespace skippr::sql

// The columns that a file names, in its header or its schema. JSON objects name none.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "connector/source.h"
#include "decode/formats/chunk.h"
#include "decode/rules.h"

namespace skippr {

class FileColumns {
 public:
  /// `chunk` is any of the file's. `file` and `rules` must outlive this.
  FileColumns(const SourceFile& file, const Chunk& chunk, const DecodeRules& rules);

  /// It is also empty if they need not be the columns of the file's table.
  bool empty() const { return keys_.empty(); }

  /// Whether both the file and `table` have columns, and none in common. Those that are dropped or
  /// injected, or that come from the file's path or from the engine, do not count.
  bool is_unrelated_to(const Schema& table) const;

  /// Throws kSource if so. `other_cure` ends the hint.
  void require_related_to(const Schema& table, std::string_view other_cure = {}) const;

  /// Adds those that `table` lacks, with no type.
  void add_to(Schema& table) const;

  /// A chunk with no rows that gives a new table these columns. They are text, until the first rows
  /// have the table's schema inferred anew.
  Chunk as_empty_rows() const;

 private:
  bool counts(const std::string& name) const;
  bool leads_to(const Field& column) const;

  const SourceFile& file_;
  const DecodeRules& rules_;
  std::shared_ptr<const std::vector<PathField>> path_fields_;
  std::vector<std::string> keys_;
  /// The column names of those that count.
  std::set<std::string> names_;
};

/// Whether a source has given the table any column.
bool has_source_columns(const Schema& table);

}  // namespace skippr

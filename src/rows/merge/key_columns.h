#pragma once

#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

#include "io/projection.h"
#include "rows/row_layout.h"

namespace skippr {

/// The columns that tell which rows displace one another: a primary key and its version, or the
/// keys of a partition.
class KeyColumns {
 public:
  /// The ids are those of `table`, whose types all values are compared in. One that it lacks, such
  /// as 0, is a column of nulls.
  KeyColumns(const arrow::Schema& table, const std::vector<LayoutKey>& parts, int version = 0);

  /// Those that the table has.
  const std::vector<LayoutKey>& parts() const { return parts_; }
  const std::shared_ptr<arrow::DataType>& type_of(const LayoutKey& part) const;

  /// The fields to read from a file that `match` leads to.
  std::vector<int> source_ids(const FieldMatch& match) const;

  /// These columns of such a file's `rows`, out of their structs and in the table's types.
  std::shared_ptr<arrow::RecordBatch> extract(const arrow::RecordBatch& rows,
                                              const FieldMatch& match) const;

  /// For each extracted row, bytes that compare as MergeKey says its key, or its version, does.
  std::shared_ptr<arrow::LargeBinaryArray> keys(const arrow::RecordBatch& extracted) const;
  std::shared_ptr<arrow::LargeBinaryArray> versions(const arrow::RecordBatch& extracted) const;

 private:
  std::vector<LayoutKey> parts_;
  LayoutKey version_;
  std::shared_ptr<arrow::Schema> flat_;
};

}  // namespace skippr

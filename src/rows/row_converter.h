#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "schema/alteration.h"

namespace skippr {

/// Converts stored values for a merge or a new type, by the code that decodes later records.
class RowConverter {
 public:
  /// `alteration` must have a conversion. `ids` gives the rows' own field id for each of the WAL's,
  /// in both schemas, if the two differ.
  explicit RowConverter(const Alteration& alteration, const std::map<int, int>& ids = {});

  /// Whether rows with these columns have anything to convert.
  bool concerns(const arrow::Schema& columns) const;

  /// `rows`, whose fields go by their ids, with the new field added beside its sources. They are
  /// then ready for project(). Throws kConfig, and shows the value, if one would change or be lost.
  std::shared_ptr<arrow::RecordBatch> convert(const arrow::RecordBatch& rows) const;

  struct Source {
    Field value;
    /// Not stored if there is no exact column.
    Field exact;
  };

 private:
  using Data = std::shared_ptr<arrow::ArrayData>;

  bool is_source(const arrow::Field& field) const;
  bool holds_source(const arrow::FieldVector& fields) const;
  Data extend(const Data& data) const;
  Data fill_target(const arrow::RecordBatch& members) const;

  Field target_;
  std::vector<Source> sources_;
};

}  // namespace skippr

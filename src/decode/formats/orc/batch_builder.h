#pragma once

#include <cstdint>

#include <orc/Reader.hh>
#include <orc/Type.hh>
#include <orc/Vector.hh>

#include "decode/formats/typed_column.h"

namespace skippr {

/// Copies rows from the ORC library's vectors into columns. Arrow's adapter would refuse timestamps
/// outside the years 1677 to 2262, and spell out a dictionary's strings before they can be weighed.
///
/// A union is a struct with a member for each branch, named after its type.
class OrcBatchBuilder {
 public:
  /// `file` must outlive it. Throws kSource if its type is too deep, or no table's.
  OrcBatchBuilder(const orc::Reader& file, const Limits& limits);

  /// Throws kSource for a row that is too large, or that no table could hold.
  void append(const orc::ColumnVectorBatch& batch, std::uint64_t row);

  const RowScale& scale() const { return scale_; }

  /// Timestamps so far that had digits below a microsecond.
  std::int64_t cut_times() const { return cut_times_; }

  /// Hands over the rows so far.
  Rows finish();

 private:
  void copy(const orc::Type& type, const orc::ColumnVectorBatch& from, std::uint64_t row,
            TypedColumn& column);
  void copy_members(const orc::Type& type, const orc::ColumnVectorBatch& from, std::uint64_t row,
                    TypedColumn& column);
  void copy_elements(const orc::Type& type, const orc::ColumnVectorBatch& from, std::uint64_t row,
                     TypedColumn& column);
  void copy_timestamp(const orc::ColumnVectorBatch& from, std::uint64_t row, TypedColumn& column);

  /// What to add to a count of days in the file.
  std::int64_t shift_of(std::int64_t days) const;

  const orc::Type& type_;
  bool is_hybrid_;
  RowScale scale_;
  TypedColumn root_{"", {Kind::kStruct}};
  std::int64_t cut_times_ = 0;
};

}  // namespace skippr

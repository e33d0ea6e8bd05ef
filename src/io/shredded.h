// A *shredded* column is an Arrow array that stays in Parquet's form: levels and values for each
// leaf. It goes from a Parquet reader to our writer without being taken apart and put together.
// Arrow can only slice it, and count its bytes and a scalar's nulls. project() and parse_rows()
// assemble it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <arrow/type_fwd.h>

namespace skippr {

struct ShreddedLeaf {
  /// A byte for each value, null or empty list. Outside a list the repetition levels are empty.
  std::shared_ptr<arrow::Buffer> definition;
  std::shared_ptr<arrow::Buffer> repetition;
  /// None is null. It has no offset, and may be a dictionary array with 32-bit indices.
  std::shared_ptr<arrow::ArrayData> values;
};

/// `type` may nest structs, lists and maps. The column and all its parts but a map's keys must be
/// nullable, and the levels sound.
std::shared_ptr<arrow::ArrayData> make_shredded(std::shared_ptr<arrow::DataType> type,
                                                std::int64_t rows,
                                                std::span<const ShreddedLeaf> leaves);

bool is_shredded(const arrow::DataType& type);

/// The type that a column has once it is assembled, if it needs to be.
const std::shared_ptr<arrow::DataType>& assembled_type(
    const std::shared_ptr<arrow::DataType>& type);

/// Leaves count in Parquet's order. They have all rows, even if the column is a slice.
ShreddedLeaf leaf_of(const arrow::ArrayData& shredded, std::size_t index);

/// The ordinary array with the values of `column`, which may be that itself.
std::shared_ptr<arrow::ArrayData> assemble(const std::shared_ptr<arrow::ArrayData>& column);
std::shared_ptr<arrow::RecordBatch> assemble(const arrow::RecordBatch& rows);

/// `target`, but for the fields that `source` has shredded, by the same name and of the same type.
/// To project into that leaves them as they are.
std::shared_ptr<arrow::Schema> keeping_shredded(const arrow::Schema& source,
                                                const std::shared_ptr<arrow::Schema>& target);

}  // namespace skippr

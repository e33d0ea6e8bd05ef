#include "decode/formats/parquet_types.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/base64.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "base/error.h"
#include "base/time.h"
#include "io/shredded.h"
#include "schema/retyped_mark.h"

namespace skippr {
namespace {

using Leaf = ParquetTypes::Leaf;

/// In the order of a file's columns.
void collect_leaves(const std::shared_ptr<arrow::DataType>& type, arrow::DataTypeVector& leaves) {
  if (type->id() == arrow::Type::EXTENSION) {
    collect_leaves(static_cast<const arrow::ExtensionType&>(*type).storage_type(), leaves);
  } else if (type->num_fields() == 0) {
    leaves.push_back(type);
  }
  for (const auto& field : type->fields()) collect_leaves(field->type(), leaves);
}

/// The type that each column was written from, if Arrow wrote the file. Otherwise none.
arrow::DataTypeVector original_leaves(const parquet::FileMetaData& footer) {
  const auto& metadata = footer.key_value_metadata();
  const int index = metadata ? metadata->FindKey("ARROW:schema") : -1;
  if (index < 0) return {};
  const arrow::Result<std::string> decoded = arrow::util::base64_decode(metadata->value(index));
  arrow::io::BufferReader input(arrow::Buffer::FromString(decoded.ValueOr("")));
  arrow::ipc::DictionaryMemo dictionaries;
  const auto schema = arrow::ipc::ReadSchema(&input, &dictionaries);
  arrow::DataTypeVector leaves;
  if (schema.ok()) collect_leaves(arrow::struct_((*schema)->fields()), leaves);
  return std::ssize(leaves) == footer.num_columns() ? leaves : arrow::DataTypeVector();
}

bool is_wall_clock(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

/// An INT96 is a Julian day and nanoseconds. Spark's sum overflows from the year 287,564 on, which
/// makes both negative, and its own reader overflows back. Arrow takes them as unsigned.
void unwrap_int96(arrow::ArrayData& timestamps) {
  constexpr std::int64_t kJulianMicros = parquet::kJulianToUnixEpochDays * kMicrosPerDay;
  constexpr std::uint64_t kDaysExcess = (std::uint64_t{1} << 32) * kMicrosPerDay;
  constexpr std::uint64_t kNanosExcess = std::numeric_limits<std::uint64_t>::max() / 1000;
  for (std::int64_t& micros :
       std::span(timestamps.GetMutableValues<std::int64_t>(1), timestamps.length)) {
    if (micros >= -kJulianMicros) continue;
    const std::uint64_t by_days = micros - kDaysExcess;
    const bool has_nanos = static_cast<std::int64_t>(by_days + kJulianMicros) % kMicrosPerDay != 0;
    micros = static_cast<std::int64_t>(by_days - (has_nanos ? kNanosExcess : 0));
    if (micros <= std::numeric_limits<std::int64_t>::max() - kJulianMicros) {
      throw Error(ErrorKind::kSource, "an INT96 timestamp is too far from 1970",
                  "Write that column as text, or leave the file out with `exclude`.");
    }
  }
}

/// Null for a kind of type that is not ours to rebuild.
std::shared_ptr<arrow::DataType> with_fields(const arrow::DataType& type,
                                             const arrow::FieldVector& fields) {
  switch (type.id()) {
    case arrow::Type::STRUCT: return arrow::struct_(fields);
    case arrow::Type::LIST: return arrow::list(fields[0]);
    case arrow::Type::LARGE_LIST: return arrow::large_list(fields[0]);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case arrow::Type::MAP: return std::make_shared<arrow::MapType>(fields[0]);
    default: return nullptr;
  }
}

/// Returns whether it has changed the type.
bool restore_leaf(arrow::ArrayData& data, Leaf leaf) {
  if (leaf == Leaf::kEnum && data.type->id() == arrow::Type::BINARY) {
    data.type = arrow::utf8();
    return true;
  }
  if (leaf == Leaf::kPlain || data.type->id() != arrow::Type::TIMESTAMP) return false;
  unwrap_int96(data);
  if (leaf == Leaf::kInt96WallClock) return false;
  data.type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  return true;
}

/// Takes the leaves of `fields` from the front of `leaves`.
void restore_fields(arrow::FieldVector& fields, arrow::ArrayDataVector& arrays,
                    std::span<const Leaf>& leaves) {
  for (std::size_t index = 0; index < fields.size() && !leaves.empty(); ++index) {
    auto& field = fields[index];
    auto& data = arrays[index] = arrays[index]->Copy();
    if (arrow::FieldVector children = data->type->fields();
        !children.empty() && with_fields(*data->type, children)) {
      restore_fields(children, data->child_data, leaves);
      data->type = with_fields(*data->type, children);
    } else {
      arrow::DataTypeVector own;
      collect_leaves(assembled_type(data->type), own);
      if (restore_leaf(*data, leaves.front())) field = marked_as_retyped(*field);
      leaves = leaves.subspan(std::min(own.size(), leaves.size()));
    }
    field = field->WithType(data->type);
  }
}

}  // namespace

ParquetTypes::ParquetTypes(const parquet::FileMetaData& footer)
    : leaves_(footer.num_columns(), Leaf::kPlain) {
  for (int index = 0; index < footer.num_columns(); ++index) {
    const parquet::ColumnDescriptor& column = *footer.schema()->Column(index);
    if (column.logical_type()->is_enum()) leaves_[index] = Leaf::kEnum;
    if (column.physical_type() == parquet::Type::INT96) leaves_[index] = Leaf::kInt96Instant;
  }
  if (std::ranges::contains(leaves_, Leaf::kInt96Instant)) {
    const bool is_impala = footer.created_by().starts_with("impala");
    const arrow::DataTypeVector originals = original_leaves(footer);
    for (std::size_t index = 0; index < leaves_.size(); ++index) {
      const bool is_local = is_impala || (!originals.empty() && is_wall_clock(*originals[index]));
      if (is_local && leaves_[index] == Leaf::kInt96Instant) leaves_[index] = Leaf::kInt96WallClock;
    }
  }
  if (std::ranges::count(leaves_, Leaf::kPlain) == std::ssize(leaves_)) leaves_.clear();
}

Rows ParquetTypes::restore(Rows rows) const {
  if (!rows || leaves_.empty()) return rows;
  arrow::FieldVector fields = rows->schema()->fields();
  arrow::ArrayDataVector arrays = rows->column_data();
  std::span<const Leaf> leaves = leaves_;
  restore_fields(fields, arrays, leaves);
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows->num_rows(),
                                  std::move(arrays));
}

}  // namespace skippr

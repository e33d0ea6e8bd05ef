#include "decode/formats/typed_column.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/extension/json.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "schema/arrow_schema.h"
#include "schema/uuid_mark.h"

namespace skippr {
namespace {

std::shared_ptr<arrow::DataType> type_of_column(Type type, const arrow::FieldVector& fields) {
  switch (type.kind) {
    case Kind::kUntyped: return arrow::null();
    case Kind::kJson: return arrow::extension::json();
    case Kind::kStruct: return arrow::struct_(fields);
    case Kind::kList: return arrow::list(fields[0]);
    case Kind::kMap:
      return std::make_shared<arrow::MapType>(fields[0]->WithNullable(false), fields[1]);
    default: return arrow_type(type);
  }
}

/// Milliseconds become microseconds. If one is too far from 1970 for that, all stay as they are,
/// for the decoder to reject its row. So do nanoseconds, whose loss it counts.
void settle_unit(arrow::ArrayData& timestamps, arrow::TimeUnit::type unit) {
  constexpr std::int64_t kMostMillis = std::numeric_limits<std::int64_t>::max() / 1000;
  const std::span ticks(timestamps.GetMutableValues<std::int64_t>(1), timestamps.length);
  const auto fits = [](std::int64_t tick) { return tick >= -kMostMillis && tick <= kMostMillis; };
  if (unit == arrow::TimeUnit::MILLI && std::ranges::all_of(ticks, fits)) {
    for (std::int64_t& tick : ticks) tick *= 1000;
    return;
  }
  const auto& type = static_cast<const arrow::TimestampType&>(*timestamps.type);
  timestamps.type = arrow::timestamp(unit, type.timezone());
}

std::shared_ptr<arrow::ArrayData> finish_array(TypedColumn& column) {
  arrow::ArrayDataVector children;
  arrow::FieldVector fields;
  for (TypedColumn& child : column.children) {
    children.push_back(finish_array(child));
    const auto field = arrow::field(child.name, children.back()->type);
    fields.push_back(child.is_uuid ? marked_as_uuid(*field) : field);
  }
  auto data = column.buffer.finish(type_of_column(column.type, fields));
  if (column.type.kind == Kind::kUntyped) data->buffers = {nullptr};
  if (column.unit != arrow::TimeUnit::MICRO) settle_unit(*data, column.unit);
  if (column.type.kind == Kind::kMap) {
    children = {arrow::ArrayData::Make(data->type->field(0)->type(), children[0]->length, {nullptr},
                                       children, /*null_count=*/0)};
  }
  data->child_data = std::move(children);
  return data;
}

}  // namespace

TypedColumn::TypedColumn(std::string column_name, Type column_type)
    : name(std::move(column_name)), type(column_type), buffer(type.kind) {}

void TypedColumn::append_null(RowScale& scale) {
  buffer.pad_to(buffer.length() + 1);
  if (type.kind != Kind::kStruct) return;
  scale.add_values(std::ssize(children));
  for (TypedColumn& child : children) child.append_null(scale);
}

Rows TypedColumn::finish() {
  const auto data = finish_array(*this);
  return arrow::RecordBatch::Make(arrow::schema(data->type->fields()), data->length,
                                  data->child_data);
}

}  // namespace skippr

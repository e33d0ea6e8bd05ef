#include "schema/arrow_schema.h"

#include <utility>

#include <arrow/type.h>

#include "io/projection.h"

namespace skippr {
namespace {

/// The highest id that Iceberg allows.
constexpr int kPlaceholderId = 2'147'483'447;

arrow::FieldVector stored_children(const Field& parent) {
  arrow::FieldVector fields;
  for (const Field& child : parent.children) {
    if (!child.is_stored()) continue;
    fields.push_back(with_field_id(
        *arrow::field(child.name, arrow_type(child.type, stored_children(child))), child.id));
  }
  return fields;
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(Type type, const arrow::FieldVector& children) {
  switch (type.kind) {
    case Kind::kUntyped: return arrow::null();
    case Kind::kBoolean: return arrow::boolean();
    case Kind::kInt: return arrow::int32();
    case Kind::kLong: return arrow::int64();
    case Kind::kFloat: return arrow::float32();
    case Kind::kDouble: return arrow::float64();
    case Kind::kDecimal: return arrow::decimal128(type.precision, type.scale);
    case Kind::kDate: return arrow::date32();
    case Kind::kTime: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::kTimestamp: return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Kind::kTimestampTz: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Kind::kString:
    case Kind::kJson: return arrow::utf8();
    case Kind::kBinary: return arrow::binary();
    case Kind::kStruct: return arrow::struct_(children);
    case Kind::kList: return arrow::list(children[0]);
    case Kind::kMap:
      return std::make_shared<arrow::MapType>(children[0]->WithNullable(false), children[1]);
  }
  std::unreachable();
}

std::shared_ptr<arrow::Schema> arrow_schema(const Schema& schema) {
  arrow::FieldVector fields = stored_children(schema.root);
  if (fields.empty()) {
    fields.push_back(with_field_id(*arrow::field("_empty", arrow::boolean()), kPlaceholderId));
  }
  return arrow::schema(std::move(fields));
}

}  // namespace skippr

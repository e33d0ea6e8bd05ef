#include "sources/kafka/row_buffer.h"

#include <algorithm>
#include <span>
#include <utility>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>

#include "decode/values/numbers.h"
#include "io/arrow_status.h"

namespace skippr::kafka {
namespace {

constexpr std::size_t kChunkBytes = 2 << 20;
constexpr std::string_view kAction = "gather Kafka messages";

std::shared_ptr<arrow::DataType> arrow_type(const ConnectType& type) {
  const auto unit = type.encoding == ConnectType::Encoding::kNanos ? arrow::TimeUnit::NANO
                                                                   : arrow::TimeUnit::MICRO;
  arrow::FieldVector fields;
  for (const ConnectType& child : type.children) {
    fields.push_back(arrow::field(child.name, arrow_type(child)));
  }
  switch (type.type.kind) {
    case Kind::kBoolean: return arrow::boolean();
    case Kind::kLong: return arrow::int64();
    case Kind::kDouble: return arrow::float64();
    case Kind::kDecimal: return arrow::decimal128(type.type.precision, type.type.scale);
    case Kind::kDate: return arrow::date32();
    case Kind::kTime: return arrow::time64(unit);
    case Kind::kTimestamp: return arrow::timestamp(unit);
    case Kind::kTimestampTz: return arrow::timestamp(unit, "UTC");
    case Kind::kBinary: return arrow::binary();
    case Kind::kStruct: return arrow::struct_(fields);
    case Kind::kList: return arrow::list(fields.front());
    default: return arrow::utf8();
  }
}

arrow::Status append(arrow::ArrayBuilder& builder, const Node& node) {
  switch (node.kind()) {
    case Kind::kUntyped: return builder.AppendNull();
    case Kind::kBoolean:
      return static_cast<arrow::BooleanBuilder&>(builder).Append(node.integer != 0);
    case Kind::kLong: return static_cast<arrow::Int64Builder&>(builder).Append(node.integer);
    case Kind::kDouble: return static_cast<arrow::DoubleBuilder&>(builder).Append(node.real);
    case Kind::kDecimal: {
      const Int128 value = read_scaled(node.text, node.type.precision, node.type.scale)->value;
      return static_cast<arrow::Decimal128Builder&>(builder).Append(arrow::Decimal128(
          static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)));
    }
    case Kind::kDate:
      return static_cast<arrow::Date32Builder&>(builder).Append(
          static_cast<std::int32_t>(node.integer));
    case Kind::kTime: return static_cast<arrow::Time64Builder&>(builder).Append(node.integer);
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return static_cast<arrow::TimestampBuilder&>(builder).Append(node.integer);
    case Kind::kStruct: {
      int index = 0;
      for (const Node& member : Children(node)) {
        ARROW_RETURN_NOT_OK(append(*builder.child(index++), member));
      }
      return static_cast<arrow::StructBuilder&>(builder).Append();
    }
    case Kind::kList: {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      ARROW_RETURN_NOT_OK(list.Append());
      for (const Node& element : Children(node)) {
        ARROW_RETURN_NOT_OK(append(*list.value_builder(), element));
      }
      return arrow::Status::OK();
    }
    default: return static_cast<arrow::BinaryBuilder&>(builder).Append(node.text);
  }
}

}  // namespace

RowBuffer::RowBuffer() = default;
RowBuffer::~RowBuffer() = default;

bool RowBuffer::has_room_for(const RowType& type) const {
  return is_empty() || (type == type_ && bytes_ < kChunkBytes);
}

void RowBuffer::add_json(std::int64_t offset, std::string_view object) {
  bytes_ += object.size();
  offsets_.push_back(offset);
  text_ += object;
  if (object.contains('\n') || object.contains('\r')) {
    // In valid JSON they can only be white space, and on one line it is sure to stay one record.
    const auto is_break = [](char c) { return c == '\n' || c == '\r'; };
    std::replace_if(text_.end() - std::ssize(object), text_.end(), is_break, ' ');
  }
  text_ += '\n';
}

void RowBuffer::add_row(std::int64_t offset, const RowType& type, const Node& row) {
  if (!rows_) {
    rows_ = check(arrow::MakeBuilder(arrow_type(*type)), kAction);
    type_ = type;
  }
  for (const Node& node : std::span(&row, row.size))
    bytes_ += sizeof(node.integer) + node.text.size();
  offsets_.push_back(offset);
  check(append(*rows_, row), kAction);
}

Chunk RowBuffer::take() {
  Chunk chunk{.row_numbers = std::exchange(offsets_, {})};
  if (rows_) {
    const auto rows = check(std::exchange(rows_, nullptr)->Finish(), kAction);
    chunk.content = check(arrow::RecordBatch::FromStructArray(rows), kAction);
  } else {
    chunk.set_text(std::exchange(text_, {}));
  }
  bytes_ = 0;
  type_.reset();
  return chunk;
}

}  // namespace skippr::kafka

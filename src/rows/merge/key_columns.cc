#include "rows/merge/key_columns.h"

#include <string>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "rows/sort/sort_keys.h"

namespace skippr {
namespace {

const arrow::Field* find_field(const arrow::FieldVector& fields, int id) {
  for (const auto& field : fields) {
    if (field_id(*field) == id) return field.get();
    if (field->type()->id() != arrow::Type::STRUCT) continue;
    if (const arrow::Field* member = find_field(field->type()->fields(), id)) return member;
  }
  return nullptr;
}

std::shared_ptr<arrow::Field> flat_field(std::shared_ptr<arrow::DataType> type, int id) {
  return with_field_id(arrow::Field(std::to_string(id), std::move(type)), id);
}

}  // namespace

KeyColumns::KeyColumns(const arrow::Schema& table, const std::vector<LayoutKey>& parts, int version)
    : version_{.field_id = version} {
  arrow::FieldVector fields;
  const auto include = [&](int id) {
    const arrow::Field* field = find_field(table.fields(), id);
    if (field != nullptr) fields.push_back(flat_field(field->type(), id));
    return field != nullptr;
  };
  for (const LayoutKey& part : parts) {
    if (include(part.field_id)) parts_.push_back(part);
  }
  include(version);
  flat_ = arrow::schema(std::move(fields));
}

const std::shared_ptr<arrow::DataType>& KeyColumns::type_of(const LayoutKey& part) const {
  return find_field(flat_->fields(), part.field_id)->type();
}

std::vector<int> KeyColumns::source_ids(const FieldMatch& match) const {
  std::vector<int> ids;
  for (const auto& field : flat_->fields()) {
    const auto mapped = match.source_ids.find(field_id(*field));
    ids.push_back(mapped == match.source_ids.end() ? field_id(*field) : mapped->second);
  }
  return ids;
}

std::shared_ptr<arrow::RecordBatch> KeyColumns::extract(const arrow::RecordBatch& rows,
                                                        const FieldMatch& match) const {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const int id : source_ids(match)) {
    if (auto column = column_by_id(rows, id)) {
      fields.push_back(flat_field(column->type(), id));
      columns.push_back(std::move(column));
    }
  }
  return project(*arrow::RecordBatch::Make(arrow::schema(fields), rows.num_rows(), columns), flat_,
                 match);
}

std::shared_ptr<arrow::LargeBinaryArray> KeyColumns::keys(
    const arrow::RecordBatch& extracted) const {
  return encode_keys(extracted, parts_, Zeros::kEqual);
}

std::shared_ptr<arrow::LargeBinaryArray> KeyColumns::versions(
    const arrow::RecordBatch& extracted) const {
  return encode_keys(extracted, {&version_, 1}, Zeros::kEqual);
}

}  // namespace skippr

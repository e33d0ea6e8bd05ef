#include "plugin/batch_rows.h"

#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/type_traits.h>

#include "base/stop.h"
#include "io/arrow_status.h"
#include "io/arrow_text.h"
#include "io/projection.h"
#include "plugin/skippr_plugin.h"
#include "schema/arrow_schema.h"

namespace skippr::plugin {
namespace {

constexpr std::string_view kAction = "prepare rows for a plugin";

bool is_wanted_as_text(arrow::Type::type type, std::uint32_t text_types) {
  return (arrow::is_nested(type) && (text_types & SKIPPR_TEXT_NESTED) != 0) ||
         (arrow::is_decimal(type) && (text_types & SKIPPR_TEXT_DECIMALS) != 0) ||
         (arrow::is_temporal(type) && (text_types & SKIPPR_TEXT_TIMES) != 0);
}

std::shared_ptr<arrow::Array> as_text(const arrow::Array& values) {
  arrow::StringBuilder texts;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    check(values.IsNull(row) ? texts.AppendNull() : texts.Append(value_text(values, row)), kAction);
  }
  return check(texts.Finish(), kAction);
}

std::shared_ptr<arrow::Array> deletes_among(const arrow::RecordBatch& rows, const MergeKey& key) {
  const auto kinds = std::dynamic_pointer_cast<arrow::StringArray>(
      key.mutation != 0 ? column_by_id(rows, key.mutation) : nullptr);
  arrow::BooleanBuilder deletes;
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    check(deletes.Append(kinds && (*kinds)[row] == change_column::kDelete), kAction);
  }
  return check(deletes.Finish(), kAction);
}

}  // namespace

BatchRows::BatchRows(const Delivery& delivery, const Batch& batch, std::uint32_t text_types)
    : delivery_(delivery),
      batch_(batch),
      stored_(arrow_schema(delivery.schema)),
      unread_(batch.segments) {
  arrow::FieldVector fields = stored_->fields();
  for (auto& field : fields) {
    if (is_wanted_as_text(field->type()->id(), text_types)) field = field->WithType(arrow::utf8());
  }
  if (batch.key) fields.push_back(arrow::field("_skippr_deletes", arrow::boolean(), false));
  shown_ = arrow::schema(std::move(fields));
}

arrow::Status BatchRows::ReadNext(std::shared_ptr<arrow::RecordBatch>* rows) {
  try {
    rethrow();
    *rows = next();
    return arrow::Status::OK();
  } catch (const std::exception& error) {
    failure_ = std::current_exception();
    return arrow::Status::IOError(error.what());
  }
}

void BatchRows::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

std::shared_ptr<arrow::RecordBatch> BatchRows::next() {
  while (!is_exhausted()) {
    throw_if_stopped(delivery_.context.stop);
    if (!reader_) {
      reader_.emplace(delivery_.context.folder.open(unread_.front()),
                      delivery_.context.folder.name_of(unread_.front()));
      unread_ = unread_.subspan(1);
    }
    if (const auto rows = reader_->next()) return shape(*rows);
    reader_.reset();
  }
  return nullptr;
}

std::shared_ptr<arrow::RecordBatch> BatchRows::shape(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns = project(rows, stored_, {})->columns();
  for (int index = 0; index < stored_->num_fields(); ++index) {
    if (columns[index]->type_id() != shown_->field(index)->type()->id()) {
      columns[index] = as_text(*columns[index]);
    }
  }
  if (batch_.key) columns.push_back(deletes_among(rows, *batch_.key));
  return arrow::RecordBatch::Make(shown_, rows.num_rows(), std::move(columns));
}

}  // namespace skippr::plugin

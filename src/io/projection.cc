#include "io/projection.h"

#include <charconv>
#include <string>

#include <arrow/array/array_primitive.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

using DataPtr = std::shared_ptr<arrow::ArrayData>;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

/// Arrow's own check refuses every long past 2^53, though many of them are exact as doubles.
bool all_exact_as_doubles(const DataPtr& longs) {
  for (const auto value : arrow::Int64Array(longs)) {
    if (value && static_cast<long double>(static_cast<double>(*value)) != *value) return false;
  }
  return true;
}

DataPtr cast(const DataPtr& data, const TypePtr& target) {
  auto options = arrow::compute::CastOptions::Safe(target);
  options.allow_float_truncate = data->type->id() == arrow::Type::INT64 &&
                                 target->id() == arrow::Type::DOUBLE && all_exact_as_doubles(data);
  return check(arrow::compute::Cast(data, options),
               fmt::format("convert {} to {}", data->type->ToString(), target->ToString()))
      .array();
}

DataPtr convert(const DataPtr& data, const TypePtr& target, const FieldMatch& match);

std::vector<DataPtr> convert_fields(const std::vector<DataPtr>& columns,
                                    const arrow::FieldVector& sources,
                                    const arrow::FieldVector& targets, std::int64_t length,
                                    const FieldMatch& match) {
  std::vector<DataPtr> converted;
  for (const auto& target : targets) {
    // Most fields keep their place, which spares a search through a wide table.
    const std::size_t place = converted.size();
    const bool in_place = place < sources.size() && match.find(*target, {sources[place]}) == 0;
    const int index = in_place ? static_cast<int>(place) : match.find(*target, sources);
    converted.push_back(
        index < 0 ? check(arrow::MakeArrayOfNull(target->type(), length), "allocate")->data()
                  : convert(columns[index], target->type(), match));
  }
  return converted;
}

DataPtr convert(const DataPtr& data, const TypePtr& target, const FieldMatch& match) {
  if (!arrow::is_nested(target->id()) || data->type->id() != target->id()) {
    return data->type->Equals(*target) ? data : cast(data, target);
  }
  DataPtr converted = data->Copy();
  converted->type = target;
  if (target->id() == arrow::Type::STRUCT) {
    converted->child_data = convert_fields(data->child_data, data->type->fields(), target->fields(),
                                           data->offset + data->length, match);
  } else {
    converted->child_data = {convert(data->child_data[0], target->field(0)->type(), match)};
  }
  return converted;
}

}  // namespace

int field_id(const arrow::Field& field) {
  int id = -1;
  if (const auto& metadata = field.metadata()) {
    if (const int index = metadata->FindKey(kFieldIdKey); index >= 0) {
      const std::string_view text = metadata->value(index);
      std::from_chars(text.begin(), text.end(), id);
    }
  }
  return id;
}

std::shared_ptr<arrow::Field> with_field_id(const arrow::Field& field, int id) {
  return field.WithMetadata(
      arrow::key_value_metadata({std::string(kFieldIdKey)}, {std::to_string(id)}));
}

void require_field_ids(const arrow::Schema& schema, std::string_view file) {
  for (const auto& field : schema.fields()) {
    if (field_id(*field) >= 0) continue;
    throw Error(ErrorKind::kConfig, fmt::format("{} has no Parquet field ids", file),
                "Have the engine that added the file to the table rewrite it.");
  }
}

int FieldMatch::find(const arrow::Field& target, const arrow::FieldVector& sources) const {
  int id = field_id(target);
  if (const auto mapped = source_ids.find(id); mapped != source_ids.end()) id = mapped->second;
  for (int index = 0; index < std::ssize(sources); ++index) {
    const arrow::Field& source = *sources[index];
    if (by == By::kName ? source.name() == target.name() : id >= 0 && field_id(source) == id) {
      return index;
    }
  }
  return -1;
}

std::shared_ptr<arrow::RecordBatch> project(const arrow::RecordBatch& batch,
                                            const std::shared_ptr<arrow::Schema>& target,
                                            const FieldMatch& match) {
  return arrow::RecordBatch::Make(target, batch.num_rows(),
                                  convert_fields(batch.column_data(), batch.schema()->fields(),
                                                 target->fields(), batch.num_rows(), match));
}

}  // namespace skippr

#include "decode/columns/whole_columns.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include "decode/input/encoding.h"
#include "decode/values/numbers.h"
#include "io/arrow_status.h"
#include "schema/arrow_schema.h"
#include "schema/evolution.h"
#include "schema/retyped_mark.h"

namespace skippr {
namespace {

template <typename Array, typename Test>
bool all_values(const arrow::Array& array, Test test) {
  const auto& typed = static_cast<const Array&>(array);
  return std::ranges::all_of(
      std::views::iota(std::int64_t{0}, array.length()),
      [&](std::int64_t row) { return test(typed.GetView(row)) || typed.IsNull(row); });
}

bool is_valid_text(const arrow::StringArray& texts) {
  const std::string_view all(texts.data()->GetValues<char>(2, texts.value_offset(0)),
                             texts.total_values_length());
  return is_ascii(all) || all_values<arrow::StringArray>(texts, is_utf8);
}

bool is_sound(const arrow::Array& values, Type type) {
  if (values.type_id() == arrow::Type::STRING) {
    return is_valid_text(static_cast<const arrow::StringArray&>(values));
  }
  return type.kind != Kind::kDecimal ||
         all_values<arrow::Decimal128Array>(values, [&](std::string_view bytes) {
           return arrow::Decimal128(reinterpret_cast<const std::uint8_t*>(bytes.data()))
               .FitsInPrecision(type.precision);
         });
}

/// The values of `column` if they need no conversion to be of `type`, or null.
std::shared_ptr<arrow::Array> values_as(std::shared_ptr<arrow::Array> column, Type type) {
  if (is_nested(type.kind) || type.kind == Kind::kUntyped) return nullptr;
  if (type.kind == Kind::kJson) {
    if (column->type_id() != arrow::Type::EXTENSION) return nullptr;
    const auto& wrapped = static_cast<const arrow::ExtensionArray&>(*column);
    if (wrapped.extension_type()->extension_name() != "arrow.json") return nullptr;
    column = std::shared_ptr(wrapped.storage());
  }
  return column->type()->Equals(arrow_type(type)) && is_sound(*column, type) ? column : nullptr;
}

/// A column in the type that it had when an older table got `member`: see Node::is_retyped.
std::shared_ptr<arrow::Array> as_stored_in(const Field& member, const arrow::RecordBatch& batch,
                                           int index) {
  auto column = batch.column(index);
  const Kind kind = member.type.kind;
  const bool is_older = (kind == Kind::kBinary && column->type_id() == arrow::Type::STRING) ||
                        (kind == Kind::kTimestamp && column->type_id() == arrow::Type::TIMESTAMP);
  if (!is_older || !is_marked_as_retyped(*batch.schema()->field(index))) return column;
  return column->View(arrow_type(member.type)).ValueOr(column);
}

}  // namespace

Rows take_whole_columns(const arrow::RecordBatch& batch, Field& root, bool needs_key) {
  if (batch.num_rows() == 0) return nullptr;
  arrow::ArrayVector by_member(root.children.size());
  bool has_key = false;
  for (int index = 0; index < batch.num_columns(); ++index) {
    const Field* member = member_with_key(root, batch.column_name(index));
    if (member == nullptr) return nullptr;
    auto& values = by_member[member - root.children.data()];
    if (values) return nullptr;
    values = values_as(as_stored_in(*member, batch, index), member->known_type());
    if (!values) return nullptr;
    has_key |= member->merge_part == MergePart::kKey && values->null_count() == 0;
  }
  if (needs_key && !has_key) return nullptr;

  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (auto&& [member, values] : std::views::zip(root.children, by_member)) {
    if (!values) continue;
    if (member.type.kind == Kind::kLong && !member.beyond_double) {
      member.beyond_double = !all_values<arrow::Int64Array>(*values, fits_double);
    }
    // The source's buffers may be far larger than this slice of them, and be its own to reuse.
    columns.push_back(check(arrow::Concatenate({values}), "copy a column"));
    fields.push_back(arrow::field(member.name, values->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(),
                                  std::move(columns));
}

}  // namespace skippr

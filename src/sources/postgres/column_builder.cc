#include "sources/postgres/column_builder.h"

#include <algorithm>
#include <charconv>

#include <arrow/array/data.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/json.h>
#include <arrow/type.h>

#include "decode/values/dates.h"
#include "decode/values/numbers.h"
#include "io/arrow_status.h"
#include "schema/arrow_schema.h"
#include "schema/uuid_mark.h"

namespace skippr::postgres::source {
namespace {

/// This reads "NaN" and "Infinity" too.
template <typename Number>
bool append_number(std::string_view text, ColumnBuffer& buffer) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return false;
  buffer.append(value);
  return true;
}

bool append_decimal(std::string_view text, Type type, ColumnBuffer& buffer) {
  const auto scaled = read_scaled(text, type.precision, type.scale);
  if (!scaled || scaled->cut) return false;
  buffer.append(scaled->value);
  return true;
}

/// Whatever the locale, all of the amount's digits are there, and a loss has a minus or brackets.
void append_money(std::string_view text, ColumnBuffer& buffer) {
  Int128 units = 0;
  for (const char each : text) {
    if (is_digit(each)) units = (units * 10) + (each - '0');
  }
  buffer.append(text.find_first_of("-(") == std::string_view::npos ? units : -units);
}

/// Free numbers wait as text until their scale is known.
Kind buffered_kind(ColumnType type) {
  return type.notation == Notation::kFree ? Kind::kString : type.scalar.kind;
}

/// Only the years 1 to 9999 fit, since many readers of a lake go no further.
template <typename Count>
bool append_moment(std::string_view text, Kind kind, ColumnBuffer& buffer) {
  Node moment;
  if (!read_iso_time(text, moment) || moment.kind() != kind) return false;
  buffer.append(static_cast<Count>(moment.integer));
  return true;
}

}  // namespace

ColumnBuilder::ColumnBuilder(ColumnType type)
    : type_(type),
      scale_(type.scalar.scale),
      values_(type.is_array ? Kind::kList : buffered_kind(type)),
      elements_(buffered_kind(type)) {}

bool ColumnBuilder::append(const Cell& cell) {
  const std::int64_t row = values_.length();
  if (cell.has_text() &&
      (type_.is_array ? append_array(cell.text) : append_scalar(cell.text, values_))) {
    return true;
  }
  values_.pad_to(row + 1);
  if (!cell.has_text()) return true;
  misfits_.pad_to(row);
  misfits_.append_bytes(cell.text);
  return false;
}

bool ColumnBuilder::append_scalar(std::string_view text, ColumnBuffer& buffer) {
  switch (const Kind kind = type_.scalar.kind) {
    case Kind::kBoolean:
      buffer.append(static_cast<std::uint8_t>(text.starts_with('t')));
      return true;
    case Kind::kInt: return append_number<std::int32_t>(text, buffer);
    case Kind::kLong: return append_number<std::int64_t>(text, buffer);
    case Kind::kFloat: return append_number<float>(text, buffer);
    case Kind::kDouble: return append_number<double>(text, buffer);
    case Kind::kDecimal:
      if (type_.notation == Notation::kPlain) return append_decimal(text, type_.scalar, buffer);
      if (type_.notation == Notation::kFree) return append_free_number(text, buffer);
      append_money(text, buffer);
      return true;
    case Kind::kDate: return append_moment<std::int32_t>(text, kind, buffer);
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return append_moment<std::int64_t>(text, kind, buffer);
    case Kind::kTime:
      scratch_.assign("1970-01-01 ").append(text);
      return append_moment<std::int64_t>(scratch_, Kind::kTimestamp, buffer);
    case Kind::kBinary:
      if (!read_bytea(text, scratch_)) return false;
      buffer.append_bytes(scratch_);
      return true;
    default: buffer.append_bytes(text); return true;
  }
}

bool ColumnBuilder::append_free_number(std::string_view text, ColumnBuffer& buffer) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of(".0123456789") != std::string_view::npos)
    return false;
  const std::size_t point = std::min(digits.find('.'), digits.size());
  whole_ = std::max(whole_, static_cast<int>(point));
  scale_ = std::max(scale_, static_cast<int>(digits.size() - point) - 1);
  buffer.append_bytes(text);
  return true;
}

bool ColumnBuilder::append_array(std::string_view text) {
  if (!split_array(text, element_text_, element_cells_)) return false;
  for (const Cell& element : element_cells_) {
    if (!element.has_text()) {
      elements_.pad_to(elements_.length() + 1);
    } else if (!append_scalar(element.text, elements_)) {
      elements_.truncate(values_.end_offset());
      return false;
    }
  }
  values_.append(static_cast<std::int32_t>(elements_.length()));
  return true;
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::finish_scalars(ColumnBuffer& buffer) const {
  if (type_.notation != Notation::kFree) {
    return buffer.finish(type_.scalar.kind == Kind::kJson ? arrow::extension::json()
                                                          : arrow_type(type_.scalar));
  }
  const int whole = std::max(whole_, type_.scalar.precision - type_.scalar.scale);
  Type type = type_for_digits(whole, scale_);
  if (type.kind != Kind::kDecimal) type = type_for_digits(whole_, scale_);
  return check(arrow::compute::Cast(buffer.finish(arrow::utf8()), arrow_type(type)), "read numbers")
      .array();
}

ColumnBuilder::Arrays ColumnBuilder::finish() {
  Arrays arrays;
  if (misfits_.length() > 0) {
    misfits_.pad_to(values_.length());
    arrays.misfits = misfits_.finish(arrow::utf8());
  }
  arrays.values = finish_scalars(type_.is_array ? elements_ : values_);
  if (type_.is_array) {
    const auto elements = arrays.values;
    const auto element = arrow::field("item", elements->type);
    const bool is_uuid = type_.notation == Notation::kUuid;
    arrays.values = values_.finish(arrow::list(is_uuid ? marked_as_uuid(*element) : element));
    arrays.values->child_data = {elements};
  }
  return arrays;
}

}  // namespace skippr::postgres::source

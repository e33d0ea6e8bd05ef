#include "rows/merge/key_filter.h"

#include <algorithm>

#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "io/arrow_status.h"
#include "rows/sort/sort_keys.h"

namespace skippr {
namespace {

constexpr std::int64_t kMemoryShare = 32;
constexpr std::int64_t kSetNodeBytes = 80;

}  // namespace

KeyFilter::KeyFilter(const KeyedSegments& batch, const Workspace& workspace) {
  const std::vector<LayoutKey>& keys = batch.columns.parts();
  for (const LayoutKey& key : keys) {
    parts_.push_back(
        {.key = key, .room = workspace.memory_limit / kMemoryShare / std::ssize(keys)});
  }
  const auto visit = [&](const arrow::RecordBatch& rows, BatchRow /*first*/) {
    const auto extracted = batch.columns.extract(rows, batch.match);
    for (Part& part : parts_) {
      const auto column = column_by_id(*extracted, part.key.field_id);
      const auto encoded = encode_keys(*extracted, {&part.key, 1}, Zeros::kEqual);
      part.has_null |= column->null_count() > 0;
      for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
        if (column->IsValid(row)) part.add(encoded->GetView(row));
      }
    }
    return true;
  };
  batch.read(visit, workspace.stop);
}

bool KeyFilter::may_match(const std::function<ColumnRange(const LayoutKey&)>& range_of) const {
  return std::ranges::all_of(parts_,
                             [&](const Part& part) { return part.may_match(range_of(part.key)); });
}

void KeyFilter::Part::add(std::string_view value) {
  if (least.empty() || value < least) least = value;
  if (value > greatest) greatest = value;
  if (room < 0 || values.contains(value)) return;
  values.emplace(value);
  room -= kSetNodeBytes + std::ssize(value);
  if (room < 0) values.clear();
}

bool KeyFilter::Part::may_match(const ColumnRange& range) const {
  if (has_null && range.may_have_nulls) return true;
  if (least.empty() || !range.may_have_values) return false;
  // The first of ours that could lie in the range.
  std::string first = range.lower ? std::max(least, encode(*range.lower)) : least;
  if (first > greatest) return false;
  if (!values.empty()) first = *values.lower_bound(first);
  return !range.upper || first <= encode(*range.upper);
}

std::string KeyFilter::Part::encode(const arrow::Scalar& value) const {
  const auto field = with_field_id(arrow::Field("", value.type), key.field_id);
  const auto row = arrow::RecordBatch::Make(
      arrow::schema({field}), 1, {check(arrow::MakeArrayFromScalar(value, 1), "read a bound")});
  return encode_keys(*row, {&key, 1}, Zeros::kEqual)->GetString(0);
}

}  // namespace skippr

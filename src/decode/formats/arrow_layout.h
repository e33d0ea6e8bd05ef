// Where the parts of a value lie, in each of Arrow's layouts. The arrays must be valid.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <arrow/type_fwd.h>

namespace skippr {

template <typename T>
const T& as(const arrow::Array& array) {
  return static_cast<const T&>(array);
}

/// The values that a dictionary or a run-end array refers to. Null for any other array.
std::shared_ptr<arrow::Array> encoded_values(const arrow::Array& array);

inline constexpr std::int64_t kNoValue = -1;

/// The place of a row in encoded_values(), or kNoValue for a null.
std::int64_t value_index(const arrow::Array& encoded, std::int64_t row);

/// The members of a struct or a union, the elements of a list, or the keys and items of a map.
arrow::ArrayVector children_of(const arrow::Array& nested);

/// Where a row of a struct, a list or a map begins and ends in each of children_of().
std::pair<std::int64_t, std::int64_t> child_range(const arrow::Array& nested, std::int64_t row);

/// Which of children_of() has the value for a row of a union, and where.
std::pair<int, std::int64_t> chosen_child(const arrow::Array& union_array, std::int64_t row);

/// Whether `count` rows from `begin` take at most `bytes` once they are spelt out, as RowScale
/// weighs them. It takes no longer than that allows.
bool rows_fit(const arrow::RecordBatch& batch, std::int64_t begin, std::int64_t count,
              std::int64_t bytes);

}  // namespace skippr

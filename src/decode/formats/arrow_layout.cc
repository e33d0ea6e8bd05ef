#include "decode/formats/arrow_layout.h"

#include <algorithm>
#include <ranges>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/ree_util.h>

#include "decode/formats/row_limits.h"

namespace skippr {
namespace {

template <typename ListArray>
std::pair<std::int64_t, std::int64_t> list_range(const arrow::Array& array, std::int64_t row) {
  const auto& list = as<ListArray>(array);
  return {list.value_offset(row), list.value_offset(row) + list.value_length(row)};
}

/// Takes the weight of values from an allowance. Each call is false once that has run out.
class Allowance {
 public:
  explicit Allowance(std::int64_t bytes) : left_(bytes) {}

  bool take(const arrow::Array& array, std::int64_t begin, std::int64_t end) {
    if (end - begin > left_ / RowScale::kValueBytes) return false;
    left_ -= (end - begin) * RowScale::kValueBytes;
    return begin == end || take_content(array, begin, end);
  }

  bool take(const arrow::ArrayVector& arrays, std::int64_t begin, std::int64_t end) {
    return std::ranges::all_of(arrays, [&](const auto& array) { return take(*array, begin, end); });
  }

 private:
  bool take_bytes(std::int64_t bytes) { return (left_ -= bytes) >= 0; }

  template <typename Array>
  bool take_texts(const arrow::Array& array, std::int64_t begin, std::int64_t end) {
    return take_bytes(as<Array>(array).value_offset(end) - as<Array>(array).value_offset(begin));
  }

  bool take_content(const arrow::Array& array, std::int64_t begin, std::int64_t end) {
    const auto each_row = [&](const auto& take_row) {
      return std::ranges::all_of(std::views::iota(begin, end), take_row);
    };
    if (const auto values = encoded_values(array)) {
      return each_row([&](std::int64_t row) {
        const std::int64_t index = value_index(array, row);
        return index == kNoValue || take(*values, index, index + 1);
      });
    }
    switch (array.type_id()) {
      case arrow::Type::EXTENSION:
        return take_content(*as<arrow::ExtensionArray>(array).storage(), begin, end);
      case arrow::Type::STRING:
      case arrow::Type::BINARY: return take_texts<arrow::BinaryArray>(array, begin, end);
      case arrow::Type::LARGE_STRING:
      case arrow::Type::LARGE_BINARY: return take_texts<arrow::LargeBinaryArray>(array, begin, end);
      case arrow::Type::FIXED_SIZE_BINARY:
        return take_bytes((end - begin) * array.type()->byte_width());
      case arrow::Type::STRING_VIEW:
      case arrow::Type::BINARY_VIEW:
        return each_row([&](std::int64_t row) {
          return array.IsNull(row) ||
                 take_bytes(as<arrow::BinaryViewArray>(array).raw_values()[row].size());
        });
      case arrow::Type::STRUCT: return take(children_of(array), begin, end);
      default: break;
    }
    if (array.num_fields() == 0) return true;
    const arrow::ArrayVector children = children_of(array);
    return each_row([&](std::int64_t row) {
      if (arrow::is_union(array.type_id())) {
        const auto [child, index] = chosen_child(array, row);
        return take(*children[child], index, index + 1);
      }
      if (array.IsNull(row)) return true;
      const auto [first, last] = child_range(array, row);
      return take(children, first, last);
    });
  }

  std::int64_t left_;
};

}  // namespace

std::shared_ptr<arrow::Array> encoded_values(const arrow::Array& array) {
  switch (array.type_id()) {
    case arrow::Type::DICTIONARY: return as<arrow::DictionaryArray>(array).dictionary();
    case arrow::Type::RUN_END_ENCODED: return as<arrow::RunEndEncodedArray>(array).values();
    default: return nullptr;
  }
}

std::int64_t value_index(const arrow::Array& encoded, std::int64_t row) {
  if (encoded.type_id() == arrow::Type::RUN_END_ENCODED) {
    return arrow::ree_util::FindPhysicalIndex(*encoded.data(), row, encoded.offset());
  }
  return encoded.IsValid(row) ? as<arrow::DictionaryArray>(encoded).GetValueIndex(row) : kNoValue;
}

arrow::ArrayVector children_of(const arrow::Array& nested) {
  if (nested.type_id() == arrow::Type::STRUCT) return as<arrow::StructArray>(nested).fields();
  if (nested.type_id() == arrow::Type::MAP) {
    return as<arrow::StructArray>(*as<arrow::MapArray>(nested).values()).fields();
  }
  arrow::ArrayVector children;
  children.reserve(nested.num_fields());
  for (int index = 0; index < nested.num_fields(); ++index) {
    children.push_back(arrow::is_union(nested.type_id())
                           ? as<arrow::UnionArray>(nested).field(index)
                           : arrow::MakeArray(nested.data()->child_data[index]));
  }
  return children;
}

std::pair<std::int64_t, std::int64_t> child_range(const arrow::Array& nested, std::int64_t row) {
  switch (nested.type_id()) {
    case arrow::Type::STRUCT: return {row, row + 1};
    case arrow::Type::LARGE_LIST: return list_range<arrow::LargeListArray>(nested, row);
    case arrow::Type::FIXED_SIZE_LIST: return list_range<arrow::FixedSizeListArray>(nested, row);
    case arrow::Type::LIST_VIEW: return list_range<arrow::ListViewArray>(nested, row);
    case arrow::Type::LARGE_LIST_VIEW: return list_range<arrow::LargeListViewArray>(nested, row);
    default: return list_range<arrow::ListArray>(nested, row);
  }
}

std::pair<int, std::int64_t> chosen_child(const arrow::Array& union_array, std::int64_t row) {
  const bool is_dense = union_array.type_id() == arrow::Type::DENSE_UNION;
  return {as<arrow::UnionArray>(union_array).child_id(row),
          is_dense ? as<arrow::DenseUnionArray>(union_array).value_offset(row) : row};
}

bool rows_fit(const arrow::RecordBatch& batch, std::int64_t begin, std::int64_t count,
              std::int64_t bytes) {
  return Allowance(bytes).take(batch.columns(), begin, begin + count);
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

namespace skippr {

/// Puts rows into another order, a column at a time.
///
/// Joining a column's parts and then taking its rows would copy each value twice, and read at
/// random. This reads each part once, from start to end, and sends each value to its place. While
/// there are few keys, the places that come next all stay in the processor's cache.
class Permutation {
 public:
  /// `order` is from sort_order().
  explicit Permutation(std::shared_ptr<arrow::Array> order);

  /// `parts` have one type, and between them all the rows.
  std::shared_ptr<arrow::ArrayData> apply(const arrow::ArrayDataVector& parts) const;

 private:
  std::shared_ptr<arrow::Array> order_;
  /// Where each row goes. Empty if all stay where they are.
  std::vector<std::uint32_t> places_;
};

}  // namespace skippr

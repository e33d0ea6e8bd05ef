#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

namespace skippr {

/// Some of a file's rows, counted from 0. It takes a bit for each row of the stretches that have a
/// member, and next to nothing for the others.
class RowSet {
 public:
  void insert(std::int64_t row);
  bool contains(std::int64_t row) const;

  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// Ascending.
  std::vector<std::int64_t> members() const;

  /// `rows` less the members, given that they begin at the file's row `first`.
  std::shared_ptr<arrow::RecordBatch> remove_from(const std::shared_ptr<arrow::RecordBatch>& rows,
                                                  std::int64_t first) const;

 private:
  static constexpr std::int64_t kPageRows = 2048;
  using Page = std::bitset<kPageRows>;

  std::vector<std::unique_ptr<Page>> pages_;
  std::int64_t size_ = 0;
};

}  // namespace skippr

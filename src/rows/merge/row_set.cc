#include "rows/merge/row_set.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "io/arrow_status.h"

namespace skippr {

void RowSet::insert(std::int64_t row) {
  if (contains(row)) return;
  const std::int64_t page = row / kPageRows;
  if (page >= std::ssize(pages_)) pages_.resize(page + 1);
  if (!pages_[page]) pages_[page] = std::make_unique<Page>();
  pages_[page]->set(row % kPageRows);
  ++size_;
}

bool RowSet::contains(std::int64_t row) const {
  const std::int64_t page = row / kPageRows;
  return page < std::ssize(pages_) && pages_[page] && pages_[page]->test(row % kPageRows);
}

std::vector<std::int64_t> RowSet::members() const {
  std::vector<std::int64_t> rows;
  rows.reserve(size_);
  for (std::int64_t page = 0; page < std::ssize(pages_); ++page) {
    if (!pages_[page]) continue;
    for (std::int64_t bit = 0; bit < kPageRows; ++bit) {
      if (pages_[page]->test(bit)) rows.push_back((page * kPageRows) + bit);
    }
  }
  return rows;
}

std::shared_ptr<arrow::RecordBatch> RowSet::remove_from(
    const std::shared_ptr<arrow::RecordBatch>& rows, std::int64_t first) const {
  if (empty()) return rows;
  constexpr std::string_view kAction = "leave out displaced rows";
  arrow::BooleanBuilder kept;
  check(kept.Reserve(rows->num_rows()), kAction);
  for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
    kept.UnsafeAppend(!contains(first + row));
  }
  const arrow::Datum filter(check(kept.Finish(), kAction));
  return check(arrow::compute::Filter(arrow::Datum(rows), filter), kAction).record_batch();
}

}  // namespace skippr

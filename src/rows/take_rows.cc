#include "rows/take_rows.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

arrow::Datum take(const arrow::Datum& values, const std::vector<std::int64_t>& places) {
  const arrow::Int64Array indices(std::ssize(places), arrow::Buffer::Wrap(places));
  return check(arrow::compute::Take(values, indices), "gather rows");
}

}  // namespace

std::shared_ptr<arrow::Array> take_rows(const std::shared_ptr<arrow::Array>& column,
                                        const std::vector<std::int64_t>& places) {
  return take(column, places).make_array();
}

Rows take_rows(const Rows& rows, const std::vector<std::int64_t>& places) {
  return take(rows, places).record_batch();
}

}  // namespace skippr

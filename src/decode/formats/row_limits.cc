#include "decode/formats/row_limits.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr {

std::int64_t max_row_weight(const Limits& limits) {
  constexpr std::size_t kSafeToMultiply = std::size_t{1} << 50;
  return static_cast<std::int64_t>(
      std::clamp(limits.max_record_bytes, Limits().max_record_bytes, kSafeToMultiply));
}

void throw_row_too_large(const Limits& limits) {
  throw Error(ErrorKind::kSource,
              fmt::format("a row is larger than the limit max_record_bytes ({})",
                          counted(limits.max_record_bytes, "byte")),
              "Raise the pipeline's max_record_bytes, or leave the file out with `exclude`.");
}

void require_depth(int levels, const Limits& limits) {
  if (levels <= limits.max_nesting) return;
  throw Error(ErrorKind::kSource, "a column is " + nested_too_deeply(limits).reason,
              "Raise the pipeline's max_nesting.");
}

void require_credible_count(std::uint64_t rows, std::int64_t bytes) {
  constexpr std::uint64_t kMaxRowsPerByte = 1 << 16;
  constexpr std::uint64_t kFreeBytes = 256;
  if (rows / kMaxRowsPerByte <= kFreeBytes + bytes) return;
  throw Error(ErrorKind::kSource,
              fmt::format("the file claims {} in {}", counted(rows, "row"), counted(bytes, "byte")),
              "Replace it with a whole copy, or leave it out with `exclude`.");
}

}  // namespace skippr

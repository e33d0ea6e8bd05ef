#include "decode/failure.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr {

std::size_t Limits::max_record_values() const {
  constexpr std::size_t kBytesPerValue = 16;
  return std::max(max_record_bytes, Limits().max_record_bytes) / kBytesPerValue;
}

Failure too_many_values(const Limits& limits) {
  return {failure::kLimitExceeded,
          fmt::format("the record has more than {}; raise max_record_bytes to allow more",
                      counted(limits.max_record_values(), "value"))};
}

Failure nested_too_deeply(const Limits& limits) {
  return {
      failure::kLimitExceeded,
      fmt::format("nested more than {} levels deep, the limit max_nesting", limits.max_nesting)};
}

void throw_record_too_large(std::int64_t line, const Limits& limits) {
  throw Error(ErrorKind::kSource,
              fmt::format("the record at line {} is larger than the limit max_record_bytes ({})",
                          line, counted(limits.max_record_bytes, "byte")),
              "Look for an unclosed quote or bracket there, or raise the pipeline's "
              "max_record_bytes.");
}

}  // namespace skippr

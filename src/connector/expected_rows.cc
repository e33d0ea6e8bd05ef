#include "connector/expected_rows.h"

#include <sstream>

#include <fmt/format.h>

namespace skippr {

ExpectedRows expected_before(const std::optional<Marker>& marker,
                             const std::optional<ExpectedRows>& stored, const Batch& batch,
                             const std::function<std::int64_t()>& count_rows) {
  const std::int64_t first = batch.segments.front().commit;
  if (batch.policy == WritePolicy::kReplaceTable) return {.first_commit = first, .taken = 0};
  if (!marker) return {.first_commit = first, .taken = 0, .rows = count_rows()};
  return stored ? *stored : ExpectedRows{.first_commit = first, .rows = count_rows()};
}

ExpectedRows expected_after(ExpectedRows opening, const Batch& batch, std::int64_t gain,
                            std::int64_t rejected) {
  opening.last_commit = batch.marker.commit;
  if (opening.taken) *opening.taken += count_rows(batch.segments);
  opening.rejected += rejected;
  opening.rows += gain;
  return opening;
}

std::string to_text(const ExpectedRows& expected) {
  return fmt::format("{} {} {} {} {}", expected.first_commit, expected.last_commit,
                     expected.taken.value_or(-1), expected.rejected, expected.rows);
}

std::optional<ExpectedRows> parse_expected_rows(const std::string& text,
                                                const std::optional<Marker>& marker) {
  ExpectedRows expected;
  std::int64_t taken = -1;
  std::istringstream numbers(text);
  numbers >> expected.first_commit >> expected.last_commit >> taken >> expected.rejected >>
      expected.rows;
  if (!numbers || !marker || expected.last_commit != marker->commit) return std::nullopt;
  if (taken >= 0) expected.taken = taken;
  return expected;
}

}  // namespace skippr

#include "engine/report.h"

#include <algorithm>

#include <fmt/format.h>

namespace skippr {

void SyncReport::throw_if_failed() const { throw_failures(failures); }

void throw_failures(const std::vector<Error>& failures) {
  constexpr std::size_t kShown = 10;
  if (failures.empty()) return;
  if (failures.size() == 1) throw Error(failures.front());
  std::string message = fmt::format("{} things failed:", failures.size());
  std::string hints;
  for (std::size_t index = 0; index < std::min(failures.size(), kShown); ++index) {
    const Error& failure = failures[index];
    message += "\n  " + failure.message();
    if (!hints.contains(failure.hint())) hints += (hints.empty() ? "" : " ") + failure.hint();
  }
  if (failures.size() > kShown) message += fmt::format("\n  and {} more", failures.size() - kShown);
  throw Error(failures.front().kind(), message, hints);
}

}  // namespace skippr

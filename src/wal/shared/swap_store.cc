#include "wal/shared/swap_store.h"

#include <fmt/format.h>

#include "base/error.h"

namespace skippr {

std::optional<std::string> SwapStore::swap(const std::string& name, std::string_view content,
                                           const std::string& version) try {
  const Attempt attempt = try_to_swap(name, content, version);
  if (attempt.version || !attempt.was_repeated) return attempt.version;
  if (const auto now = read(name); now && now->content == content) return now->version;
  throw Error(ErrorKind::kOutcomeUnknown,
              fmt::format("a reply was lost, and {} has changed since", name_of(name)),
              "Run again; the next run finds out what was committed.");
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kRetryable) throw;
  throw Error(ErrorKind::kOutcomeUnknown, error.message(), error.hint());
}

}  // namespace skippr

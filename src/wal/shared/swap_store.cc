#include "wal/shared/swap_store.h"

#include "base/error.h"

namespace skippr {

std::optional<std::string> SwapStore::swap(const std::string& name, std::string_view content,
                                           const std::string& version) try {
  if (auto next = try_to_swap(name, content, version)) return next;
  // A client, or a proxy, repeats a request whose reply is lost, and does not always say so.
  if (const auto now = read(name); now && now->content == content) return now->version;
  return std::nullopt;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kRetryable) throw;
  throw Error(ErrorKind::kOutcomeUnknown, error.message(), error.hint());
}

}  // namespace skippr

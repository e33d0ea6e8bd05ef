#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// For a decoder that finds its input damaged. Whoever knows the file adds its name.
template <typename... Args>
[[noreturn]] void throw_damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::kCorruptState, fmt::format(format, std::forward<Args>(args)...),
              "Restore that file from a backup.");
}

/// Returns `decode()`. What is bad input to a source is damaged state here.
auto as_stored(const std::invocable auto& decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    throw_damaged("{}", error.message());
  }
}

/// Reads a file that the table refers to and returns `decode(content)`. Errors name the file.
auto decode_stored(ObjectStore& store, const std::string& uri,
                   const std::invocable<std::string_view> auto& decode) {
  const std::optional<std::string> content = store.get(uri);
  try {
    if (!content) throw_damaged("the table refers to this file, but it is missing");
    return decode(*content);
  } catch (const Error& error) {
    throw error.at(uri);
  }
}

/// Removes a file that no commit names. Failing to only leaves an orphan, so it is not reported.
inline void discard(ObjectStore& store, const std::string& uri) {
  try {
    store.remove(uri);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace skippr::iceberg

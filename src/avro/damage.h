#pragma once

#include <utility>

#include <fmt/format.h>

#include "base/error.h"

namespace skippr::avro {

/// Whoever knows the file adds its name.
template <typename... Args>
[[noreturn]] void throw_damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::kSource, fmt::format(format, std::forward<Args>(args)...),
              "Replace the file with a whole copy, or leave it out with `exclude`.");
}

}  // namespace skippr::avro

#pragma once

#include <new>
#include <system_error>

#include "base/error.h"

namespace skippr {

/// Turns what the standard library throws when the machine fails us into Error.
template <typename Action>
auto guarded(Action action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::kRetryable, error.what());
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::kRetryable, "out of memory",
                "Lower `memory_limit` or `threads` under `skippr`.");
  }
}

}  // namespace skippr

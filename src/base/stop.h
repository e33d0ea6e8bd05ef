#pragma once

#include <stop_token>

#include "base/error.h"

namespace skippr {

/// Long operations call this between steps, at points where stopping loses nothing.
inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorKind::kInterrupted, "interrupted");
}

}  // namespace skippr

#pragma once

#include <string_view>
#include <utility>

#include <arrow/result.h>

#include "base/error.h"

namespace skippr {

/// Carries an Error through Arrow code, for check() to throw again unchanged.
arrow::Status to_status(const Error& error);

/// Throws a failed status as "cannot <action>: <reason>". Failed I/O is retryable; anything else
/// is of the kind `otherwise`.
void check(const arrow::Status& status, std::string_view action,
           ErrorKind otherwise = ErrorKind::kCorruptState);

template <typename T>
T check(arrow::Result<T> result, std::string_view action,
        ErrorKind otherwise = ErrorKind::kCorruptState) {
  check(result.status(), action, otherwise);
  return std::move(result).ValueUnsafe();
}

}  // namespace skippr

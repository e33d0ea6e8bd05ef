#include "base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace skippr {
namespace {

const char* cure_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT: return "Free some space on that disk and run again; nothing committed is lost.";
    case EACCES:
    case EPERM:
    case EROFS: return "Check the permissions of that path and of the folders above it.";
    case EMFILE: return "Raise the limit on open files (ulimit -n).";
    default: return "";
  }
}

}  // namespace

Error::Error(ErrorKind kind, std::string message, std::string hint)
    : kind_(kind),
      message_(std::move(message)),
      hint_(std::move(hint)),
      full_text_(hint_.empty() ? message_ : message_ + "\nhint: " + hint_) {}

Error Error::at(std::string_view place) const {
  return {kind_, fmt::format("{}: {}", place, message_), hint_};
}

void throw_system_error(std::string_view action, std::string_view path) {
  const int code = errno;
  throw Error(ErrorKind::kRetryable,
              fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(code)),
              cure_for(code));
}

}  // namespace skippr

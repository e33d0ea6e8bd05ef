#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace skippr {

/// What the caller should do next.
enum class ErrorKind : std::uint8_t {
  kConfig,          ///< Change the config, the arguments or the SQL.
  kSource,          ///< Mend the input.
  kRetryable,       ///< A disk or a service failed; the same call may work later.
  kConflict,        ///< Someone else got there first; reload, then decide again.
  kOutcomeUnknown,  ///< A commit may have happened; look before repeating or deleting anything.
  kCorruptState,    ///< Stored data is damaged or inconsistent; a person must look.
  kInterrupted,     ///< The user asked to stop.
};

/// The one exception type that Skippr throws. A bad record is data, never an Error.
class Error : public std::exception {
 public:
  /// `message` names the place and the fault; `hint` names the cure.
  Error(ErrorKind kind, std::string message, std::string hint = {});

  ErrorKind kind() const { return kind_; }
  const std::string& message() const { return message_; }
  const std::string& hint() const { return hint_; }

  /// The message, followed by the hint on a line of its own.
  const char* what() const noexcept override { return full_text_.c_str(); }

  /// The same error with "<place>: " in front of its message.
  Error at(std::string_view place) const;

 private:
  ErrorKind kind_;
  std::string message_;
  std::string hint_;
  std::string full_text_;
};

/// Throws for the current `errno`, as "cannot <action> <path>: <reason>".
[[noreturn]] void throw_system_error(std::string_view action, std::string_view path);

}  // namespace skippr

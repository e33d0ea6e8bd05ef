#pragma once

// Locks between processes, and between Sessions of one process. They belong to an open file, so
// the kernel drops them however their holder ends.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "io/descriptor.h"

namespace skippr {

/// How long a writer waits for a living holder of the lease to finish.
inline constexpr std::chrono::seconds kLeaseWait{3};

/// As the holder of a lease: "process 12 on host, since ...".
std::string describe_this_process();

Error already_running(const std::string& holder);

/// The right to write a pipeline's state.
class Lease {
 public:
  /// Waits briefly for another holder to finish, then throws kConflict and names it.
  Lease(const std::filesystem::path& file, const std::stop_token& stop);

  /// False once `file` has been removed, which lets another take a lease of that name.
  bool is_at(const std::filesystem::path& file) const;

  /// Who holds the lease, if anyone does. Takes and creates nothing.
  static std::optional<std::string> holder(const std::filesystem::path& file);

 private:
  Descriptor fd_;
};

/// Keeps segments from being reclaimed while a query may read them. It begins by covering every
/// commit, and never makes anyone wait.
class Pin {
 public:
  explicit Pin(const std::filesystem::path& file);

  /// Lets go of the commits up to and including `commit`.
  void release_through(std::int64_t commit);

  /// Whether anyone pins `commit`.
  static bool is_held(const std::filesystem::path& file, std::int64_t commit);

 private:
  Descriptor fd_;
};

}  // namespace skippr

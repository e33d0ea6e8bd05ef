#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace skippr::simulation {

/// What the engine asks of its machine.
enum class Call : std::uint8_t {
  kRead,   ///< Or open what exists.
  kWrite,  ///< Or create a file, or change its size.
  kName,   ///< Make a folder or a link, or rename.
  kRemove,
  kSync,
  kCatalogLoad,
  kCatalogCommit,
};

/// What may become of a call.
enum class Fault : std::uint8_t {
  kPowerLoss,    ///< The process dies before the call, and unsynced changes are lost or torn.
  kCrash,        ///< The process dies before the call, and unsynced changes stay unsynced.
  kIoError,      ///< EIO. A write may be done in part.
  kNoSpace,      ///< ENOSPC, for this and every call that needs space until the run ends.
  kFailedSync,   ///< See Storage::fail_sync().
  kLostReply,    ///< The call works, and says that it failed or that its outcome is unknown.
  kCatalogDown,  ///< The call is refused.
  kLateCommit,   ///< The outcome is unknown, and the commit arrives some catalog calls later.
};

/// In the order of Call.
inline constexpr auto kCallNames = std::to_array<std::string_view>(
    {"read", "write", "name", "remove", "sync", "catalog load", "catalog commit"});

/// In the order of Fault.
inline constexpr auto kFaultNames =
    std::to_array<std::string_view>({"power-loss", "crash", "eio", "enospc", "failed-fsync",
                                     "lost-reply", "catalog-down", "late-commit"});

constexpr std::string_view name_of(Call call) { return kCallNames[std::to_underlying(call)]; }
constexpr std::string_view name_of(Fault fault) { return kFaultNames[std::to_underlying(fault)]; }

/// To die before a call that changes nothing is the same as to die before the next that does.
constexpr bool can_strike(Fault fault, Call call) {
  using enum Call;
  const bool changes_disk = call == kWrite || call == kName || call == kRemove || call == kSync;
  switch (fault) {
    case Fault::kPowerLoss:
    case Fault::kCrash: return changes_disk;
    case Fault::kIoError: return call == kRead || (changes_disk && call != kSync);
    case Fault::kNoSpace: return call == kWrite || call == kName;
    case Fault::kFailedSync: return call == kSync;
    case Fault::kLostReply: return call == kName || call == kRemove || call == kCatalogCommit;
    case Fault::kCatalogDown: return call == kCatalogLoad || call == kCatalogCommit;
    case Fault::kLateCommit: return call == kCatalogCommit;
  }
  std::unreachable();
}

}  // namespace skippr::simulation

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wal/journal.h"

namespace skippr {

/// The topic among WalState::notes that last_reset() reads.
inline constexpr const char* kResetNote = "reset";

/// Begins the keys of the positions that Journal::reset() leaves.
inline constexpr std::string_view kKeptThroughReset = "skippr://reset/";

/// The last commit before the latest RESET or DROP, or 0.
inline std::int64_t last_reset(const WalState& state) {
  const auto note = state.notes.find(kResetNote);
  return note == state.notes.end() ? 0 : std::stoll(note->second);
}

}  // namespace skippr

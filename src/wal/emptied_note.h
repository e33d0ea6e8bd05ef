#pragma once

#include <cstdint>
#include <string>

#include "wal/journal.h"

namespace skippr {

/// The note of a table that was found empty in the sink after a RESET or DROP. Its text is the last
/// commit before that statement.
inline std::string emptied_topic(const std::string& table) { return "emptied/" + table; }

/// The last commit whose rows the sink is not expected to have any more, or 0.
inline std::int64_t emptied_through(const WalState& state, const std::string& table) {
  const auto note = state.notes.find(emptied_topic(table));
  return note == state.notes.end() ? 0 : std::stoll(note->second);
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/files/inventory.h"
#include "engine/report.h"

namespace skippr {

/// Files that feed the same tables.
struct FeedGroup {
  /// As FileReplacement::group.
  std::string name;
  std::vector<const ListedFile*> files;
  /// By key.
  std::map<std::string, const FileRecord*> gone;
  /// Those whose rows are here, though the source's `tables` now sends them elsewhere.
  std::vector<const ListedFile*> rerouted;
};

/// Sorts files as they first came. Those from before they had ids came in path order.
inline std::pair<std::int64_t, const ListedFile*> arrival(const ListedFile* listed) {
  return {listed->record.has_unknown_rows ? 0 : listed->file.id, listed};
}

/// By name. They point into `inventory`.
std::map<std::string, FeedGroup> group_by_table(const Pipeline& pipeline,
                                                const Inventory& inventory, const Refresh& refresh);

}  // namespace skippr

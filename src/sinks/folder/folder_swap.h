#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "rows/sort/task_window.h"
#include "store/object_store.h"
#include "wal/journal.h"

namespace skippr {

/// The name under which a file waits for FolderSwap::finish(). No reader takes it for data.
std::string staged_name(const std::string& name);

/// Has the files of some segments take the place of all that Skippr wrote to a table's folder
/// before. Any other file stays. It may be begun again whatever became of the last try.
class FolderSwap {
 public:
  /// Comes before the new files are written, and finds the old ones. Throws kConfig if they are not
  /// all one pipeline's, or may not be removed. `own_marker` is the URI of that pipeline's marker.
  /// `disk` is that of a local `store`, or null. Both must outlive the swap.
  FolderSwap(ObjectStore& store, Disk* disk, std::string folder, const std::string& own_marker,
             std::span<const Segment> segments);

  /// Whether the new files are to have staged_name()s, which needs a store that can rename.
  bool stages() const { return disk_ != nullptr; }

  /// Shows the new files and removes the old ones, durably.
  void finish(WindowSize removals);

  /// Removes the new files instead.
  void withdraw();

 private:
  void finish_on_disk();

  ObjectStore& store_;
  Disk* disk_;
  std::string folder_;
  std::set<std::string> new_stems_;
  std::vector<std::string> old_uris_;
};

}  // namespace skippr

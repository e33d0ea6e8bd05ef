#pragma once

#include <string>

#include "wal/journal.h"
#include "wal/wal_folder.h"

namespace skippr {

/// What a CommitGroup needs of a WAL.
class CommitTarget {
 public:
  virtual ~CommitTarget() = default;

  virtual const WalFolder& folder() const = 0;

  /// As of the last write, which also ends the life of any reference into it.
  virtual const WalState& state() const = 0;

  /// A file name for the segment at `place` in the next commit.
  virtual std::string name_segment(int place) = 0;

  /// The commit point. The segments must be durable, names included.
  virtual void append(const Commit& commit) = 0;
};

}  // namespace skippr

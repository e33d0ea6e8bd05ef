#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "io/disk.h"
#include "wal/journal.h"
#include "wal/locks.h"
#include "wal/wal_folder.h"

namespace skippr {

/// A pipeline's WAL, open for writing. Rows are added through a CommitGroup.
class Wal {
 public:
  /// Takes the lease, creates the WAL if there is none, removes whatever a crash left
  /// uncommitted, and seals any held rows. `disk` must outlive it.
  Wal(WalFolder folder, Disk& disk, const std::stop_token& stop);

  const WalFolder& folder() const { return folder_; }
  Disk& disk() const { return disk_; }

  /// As of the last write, which also ends the life of any reference into it.
  const WalState& state() const { return state_; }

  SourcePositions positions() { return journal_->positions(); }

  /// The commit point. The segments must be durable, names included.
  void append(const Commit& commit);

  // As in Journal. These two leave references into the state alive.
  void mark_delivered(const std::string& table, std::int64_t commit);
  void note(const std::string& topic, const std::string& text);

  /// Removes those of `segments` that no query has pinned. The rest wait for a later call.
  void reclaim(std::span<const Segment> segments);

  // As in Journal. The files of unlisted segments go once no query has them pinned.
  void intend(const std::optional<Alteration>& alteration);
  void alter(const Alteration& alteration, const RewrittenSegments& rewritten);
  void reset(Forget what);

 private:
  void reload();
  void remove_unlisted_files();

  WalFolder folder_;
  Disk& disk_;
  Lease lease_;
  std::unique_ptr<Journal> journal_;
  WalState state_;
};

}  // namespace skippr

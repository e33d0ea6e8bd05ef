#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "wal/commit_target.h"
#include "wal/journal_store.h"

namespace skippr {

/// A pipeline's WAL, open for writing. Rows are added through a CommitGroup.
class Wal final : public CommitTarget {
 public:
  /// What becomes of the rows that an earlier writer has left in the journal.
  enum class Held : std::uint8_t { kSeal, kKeep };

  /// Takes the lease, creates the WAL if there is none, and removes whatever a crash left
  /// uncommitted.
  Wal(WalFolder folder, const std::stop_token& stop, Held held = Held::kSeal);

  const WalFolder& folder() const override { return folder_; }
  const WalState& state() const override { return state_; }
  std::string name_segment(int place) override;
  void append(const Commit& commit) override;

  SourcePositions positions(const std::string& prefix = {}) { return journal().positions(prefix); }
  Provenance provenance(const std::string& table) { return journal().provenance(table); }

  // See Tenure.
  void confirm_lease() { tenure_->confirm(); }
  void fence() { tenure_->fence(); }

  // As in Journal. These two leave references into the state alive.
  void mark_delivered(const std::string& table, std::int64_t commit);
  void note(const std::string& topic, const std::string& text);

  /// Removes those of `segments` that no query has pinned. The rest wait for a later call. In a
  /// shared WAL all are unlisted, and their files go once no query can still be reading them.
  void reclaim(std::span<const Segment> segments);

  /// The same for the files that no commit names. No segment may be on its way to a commit.
  void remove_unlisted_files();

  // As in Journal. The files of unlisted segments go as in reclaim().
  void intend(const std::optional<Alteration>& alteration);
  void alter(const Alteration& alteration, const RewrittenSegments& rewritten);
  void reset(Forget what);

 private:
  Journal& journal() { return tenure_->journal(); }
  void reload();

  WalFolder folder_;
  std::unique_ptr<Tenure> tenure_;
  WalState state_;
};

}  // namespace skippr

#include "engine/inspect/compare/row_comparison.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/ingest/replacements.h"

namespace skippr {
namespace {

/// With more wrong keys than this, the table is loaded again.
constexpr std::size_t kMostKeys = 200'000;
constexpr const char* kMendHint = "Mend those rows in the source, or the config, and run a sync.";

class RowComparison {
 public:
  RowComparison(PairedTable& pair, ComparedTable& result)
      : pair_(pair),
        definition_(pair.definition()),
        result_(result),
        counts_(result.counts),
        source_(pair.pipeline().settings.memory_limit),
        mirror_(pair.pipeline().settings.memory_limit),
        blind_spot_(definition_.blind_spot) {}

  WrongRows run(SetAside set_aside) && {
    read(set_aside.deadlettered);
    counts_.equal = source_.size();
    if (source_.has_same_rows(mirror_)) return {};
    if (definition_.tracking == Tracking::kLog) read_backlog();
    source_.compare(mirror_, std::bind_front(&RowComparison::judge, this));
    allow_for_deletes();
    conclude(set_aside.rejected);
    return wrong_rows();
  }

 private:
  void read(std::int64_t deadlettered) {
    PairedTable::Refused refused;
    read_both(
        pair_.pipeline().runtime.stop,
        [&] { refused = pair_.read_source([&](const auto& rows) { source_.add(rows.digests); }); },
        [&](const std::stop_token& stop) {
          pair_.read_mirror(stop, [&](const HashedRows& rows) { mirror_.add(rows.digests); });
        });
    counts_.behind = refused.late;
    counts_.deadlettered = std::min(refused.settled, deadlettered);
    has_refused_rows_ = refused.settled > deadlettered;
    if (!has_refused_rows_) return;
    result_.differs(
        fmt::format("{} lacks {} that the config refuses and no run has set aside: {}",
                    result_.name, counted(refused.settled - deadlettered, "row"), refused.reason),
        kMendHint, Cure::kNone);
  }

  void read_backlog() {
    std::optional<KeyHashes> keys = KeyHashes();
    try {
      keys = pair_.read_backlog();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      blind_spot_ = error.message();
    }
    if (!keys) {
      throw Error(ErrorKind::kRetryable, "it has been truncated there since the last sync",
                  ComparedTable::kSyncHint);
    }
    backlog_ = *std::move(keys);
  }

  void judge(const KeyMismatch& found) {
    const std::int64_t lacking = count_rows(found.only_source);
    const std::int64_t spare = count_rows(found.only_mirror);
    counts_.equal -= lacking;
    if (std::ranges::binary_search(backlog_, found.key)) {
      counts_.behind += std::max(lacking, spare);
      return;
    }
    std::int64_t late = 0;
    for (const EqualRows& rows : found.only_source) late += is_late(rows.last) ? rows.count : 0;
    const std::int64_t changed = std::min(lacking - late, spare);
    const std::int64_t missing = lacking - late - changed;
    counts_.behind += late;
    note(counts_.changed, changed, found, wrong_);
    // A second row for a key that the source has is no trace of a delete.
    const bool may_be_deleted = definition_.key.empty() || (lacking == 0 && found.matched.empty());
    if (may_be_deleted) {
      note(deleted_rows_, spare - changed - late, found, deleted_);
    } else {
      note(counts_.extra, spare - changed - late, found, wrong_);
    }
    if (definition_.is_complete) {
      note(counts_.missing, missing, found, missing_);
    } else {
      counts_.unchecked += missing;
    }
  }

  static void note(std::int64_t& count, std::int64_t rows, const KeyMismatch& found,
                   WrongRows& list) {
    if (rows <= 0) return;
    count += rows;
    if (list.keys.size() == kMostKeys) return;
    list.keys.push_back(found.key);
    for (const auto* digests : {&found.matched, &found.only_source}) {
      for (const EqualRows& each : *digests) list.batches.insert(batch_of(each.last));
    }
  }

  /// A deleted row leaves no trace in the source. But the mirror's rows must have been in the last
  /// copy, and so must those that it lacks, and the journal knows how many that had.
  void allow_for_deletes() {
    const bool is_copied = definition_.tracking == Tracking::kCopies && blind_spot_.empty();
    const std::int64_t surplus = mirror_.size() + counts_.missing - pair_.rows_loaded();
    if (is_copied && surplus <= 0) {
      counts_.behind += std::exchange(deleted_rows_, 0);
    } else if (is_copied && surplus < deleted_rows_) {
      result_.notes.push_back(fmt::format(
          "up to {} of the extra rows may have been deleted in the source since the last sync",
          with_commas(deleted_rows_ - surplus)));
    }
    counts_.extra += deleted_rows_;
  }

  void conclude(std::int64_t rejected) {
    if (counts_.unchecked > 0) {
      result_.notes.push_back(fmt::format(
          "{} only in the source may be older than the replication, which makes no copy",
          counted(counts_.unchecked, "row")));
    }
    result_.allow_for_rejected(rejected);
    if (counts_.wrong() > 0) {
      report_wrong_rows();
    } else if (counts_.equal == 0 && counts_.unchecked > 0) {
      result_.cannot_check({ErrorKind::kSource, "it gets only changes, and has none of its rows"});
    } else if (counts_.equal == 0 && counts_.behind > 0 && definition_.tracking != Tracking::kLog) {
      result_.cannot_check({ErrorKind::kRetryable, "every row has changed since the last sync",
                            ComparedTable::kSyncHint});
    }
  }

  void report_wrong_rows() {
    const std::string reload = refresh_command(pair_.pipeline(), result_.name, /*force=*/true);
    if (!blind_spot_.empty()) {
      result_.notes.push_back(
          "these rows may only have changed in the source since the last sync: " + blind_spot_);
    }
    if (definition_.tracking == Tracking::kCopies) {
      result_.count_wrong_rows(Cure::kSync);
    } else if (has_refused_rows_) {
      // The mirror's last version of such a row passes for extra, and a repair would delete it.
      result_.count_wrong_rows(Cure::kNone, kMendHint);
    } else if (pair_.mirror().is_change_log()) {
      result_.count_wrong_rows(
          Cure::kNone, fmt::format("A log of changes cannot be repaired. To start it again from a "
                                   "new copy, and lose its history, run `{}`.",
                                   reload));
    } else if (definition_.tracking == Tracking::kIncrements && counts_.wrong() == counts_.extra) {
      result_.count_wrong_rows(
          Cure::kNone, fmt::format("A cursor_field does not show deletes, and the source cannot "
                                   "give these rows again. To drop them, run `{}`.",
                                   reload));
    } else {
      // A row from ahead of the log's position must not be loaded by itself.
      const bool is_safe = definition_.tracking != Tracking::kLog || blind_spot_.empty();
      const bool by_key = is_safe && merge_key(pair_.mirror().schema()) &&
                          std::cmp_less(counts_.wrong(), kMostKeys);
      result_.count_wrong_rows(by_key ? Cure::kRows : Cure::kReload);
    }
  }

  WrongRows wrong_rows() {
    const auto add = [&](const WrongRows& more) {
      wrong_.keys.append_range(more.keys);
      wrong_.batches.insert_range(more.batches);
    };
    if (counts_.missing > 0) add(missing_);
    if (deleted_rows_ > 0) add(deleted_);
    sort_unique(wrong_.keys);
    return std::move(wrong_);
  }

  PairedTable& pair_;
  const TableDefinition& definition_;
  ComparedTable& result_;
  ComparedRows& counts_;
  DigestSet source_;
  DigestSet mirror_;
  std::string blind_spot_;
  KeyHashes backlog_;
  bool has_refused_rows_ = false;
  WrongRows wrong_;
  /// These may yet be explained: by what the sink has rejected, and by deletes in the source.
  WrongRows missing_;
  WrongRows deleted_;
  std::int64_t deleted_rows_ = 0;
};

}  // namespace

WrongRows compare_rows(PairedTable& pair, SetAside set_aside, ComparedTable& result) {
  return RowComparison(pair, result).run(set_aside);
}

}  // namespace skippr

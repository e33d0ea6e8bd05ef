#include "engine/inspect/compare/row_comparison.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/load/replacements.h"

namespace skippr {
namespace {

/// With more wrong keys than this, the table is loaded again.
constexpr std::size_t kMostKeys = 200'000;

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

  KeyHashes run(SetAside set_aside) && {
    read(set_aside.deadlettered);
    counts_.equal = source_.size();
    if (source_.has_same_rows(mirror_)) return {};
    if (definition_.tracking == Tracking::kLog) read_backlog();
    source_.compare(mirror_, std::bind_front(&RowComparison::judge, this));
    allow_for_deletes();
    result_.allow_for_rejected(set_aside.rejected);
    conclude();
    return wrong_keys();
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
    if (refused.settled <= deadlettered) return;
    result_.differs(
        fmt::format("{} lacks {} that the config refuses and no run has set aside: {}",
                    result_.name, counted(refused.settled - deadlettered, "row"), refused.reason),
        "Mend those rows in the source, or the config, and run a sync.", Cure::kNone);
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
    const std::int64_t lacking = std::ssize(found.only_source);
    const std::int64_t spare = std::ssize(found.only_mirror);
    counts_.equal -= lacking;
    if (std::ranges::binary_search(backlog_, found.key)) {
      counts_.behind += std::max(lacking, spare);
      return;
    }
    const std::int64_t late = std::ranges::count(found.only_source, kLateRow, &RowDigest::origin);
    const std::int64_t changed = std::min(lacking - late, spare);
    const std::int64_t missing = lacking - late - changed;
    counts_.behind += late;
    note(RowFinding::kChanged, counts_.changed, changed, found.key);
    note(RowFinding::kExtra, counts_.extra, spare - changed - late, found.key);
    if (definition_.is_complete) {
      note(RowFinding::kMissing, counts_.missing, missing, found.key);
    } else {
      counts_.unchecked += missing;
    }
  }

  void note(RowFinding finding, std::int64_t& count, std::int64_t rows, std::uint64_t key) {
    if (rows <= 0) return;
    count += rows;
    KeyHashes& keys = keys_[std::to_underlying(finding)];
    if (keys.size() < kMostKeys) keys.push_back(key);
  }

  /// A deleted row leaves no trace in the source. But the mirror's rows must have been in the last
  /// copy, and so must those that it lacks, and the journal knows how many that had.
  void allow_for_deletes() {
    if (definition_.tracking != Tracking::kCopies || !blind_spot_.empty()) return;
    const std::int64_t surplus = mirror_.size() + counts_.missing - pair_.rows_loaded();
    if (surplus <= 0) {
      counts_.behind += std::exchange(counts_.extra, 0);
    } else if (surplus < counts_.extra) {
      result_.notes.push_back(fmt::format(
          "up to {} of the extra rows may have been deleted in the source since the last sync",
          with_commas(counts_.extra - surplus)));
    }
  }

  void conclude() {
    if (counts_.unchecked > 0) {
      result_.notes.push_back(fmt::format(
          "{} only in the source may be older than the replication, which makes no copy",
          counted(counts_.unchecked, "row")));
    }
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

  KeyHashes wrong_keys() const {
    KeyHashes all;
    const std::array counts = {counts_.changed, counts_.missing, counts_.extra};
    for (const auto& [count, keys] : std::views::zip(counts, keys_)) {
      if (count > 0) all.append_range(keys);
    }
    std::ranges::sort(all);
    return all;
  }

  PairedTable& pair_;
  const TableDefinition& definition_;
  ComparedTable& result_;
  ComparedRows& counts_;
  DigestSet source_;
  DigestSet mirror_;
  std::string blind_spot_;
  KeyHashes backlog_;
  /// By RowFinding.
  std::array<KeyHashes, 3> keys_;
};

}  // namespace

KeyHashes compare_rows(PairedTable& pair, SetAside set_aside, ComparedTable& result) {
  return RowComparison(pair, result).run(set_aside);
}

}  // namespace skippr

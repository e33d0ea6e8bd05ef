#include "engine/inspect/reconciliation.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/text.h"
#include "connector/lineage.h"
#include "wal/emptied_note.h"

namespace skippr {
namespace {

// The keys of changes that are known only by their numbers.
constexpr const char* kInRange = "range";
constexpr const char* kAnywhere = "total";

constexpr const char* kChangedHint =
    "If that was meant, run `verify --accept`. If not, undo it, or load the source again with "
    "`sync --full-refresh`.";
constexpr const char* kChangedFolderHint =
    "If that was meant, run `verify --accept`. If not, put the folder's files back as they were.";
constexpr const char* kDamagedHint = "Restore the file, or this user's access to it.";

std::string describe(CommitRange commits) {
  return commits.first == commits.last
             ? fmt::format("commit {}", commits.first)
             : fmt::format("commits {} to {}", commits.first, commits.last);
}

class Reconciliation {
 public:
  Reconciliation(const Holdings& holdings, const VerifyInputs& inputs, VerifiedTable& table)
      : holdings_(holdings),
        inputs_(inputs),
        table_(table),
        state_(inputs.wal.tables.at(table.name)) {
    // A replacement does away with whatever had been accepted.
    const std::int64_t since = holdings.expected ? holdings.expected->first_commit : 0;
    std::ranges::copy_if(inputs.accepted, std::back_inserter(accepted_), [&](const auto& change) {
      return change.table == table.name && change.commits.last >= since &&
             !was_emptied(change.commits.last);
    });
  }

  std::vector<Discrepancy> run() && {
    for (const Incident& incident : holdings_.incidents) {
      if (std::ranges::contains(accepted_, incident.key, &Discrepancy::key)) continue;
      note(incident.key, incident.commits, incident.change, incident.description);
    }
    table_.rows = holdings_.rows;
    holdings_.rows_by_commit ? check_files(*holdings_.rows_by_commit) : check_marked_table();
    return std::move(found_);
  }

 private:
  bool was_emptied(std::int64_t commit) const {
    return commit > 0 &&
           (commit <= emptied_through(inputs_.wal, table_.name) || commit < holdings_.replaced_at);
  }

  /// Whether a replacement is owed to the files, or may have reached them since the receipts were
  /// read. Then nothing says which of them should be there.
  bool is_being_replaced() const {
    const auto backlog = state_.live_segments_after(state_.delivered_through);
    if (!backlog.empty() && backlog.front().replaces) return true;
    if (holdings_.replaced_at > inputs_.wal.last_commit) return false;  // The state is older.
    if (holdings_.replaced_at == 0 || inputs_.receipts.empty()) return false;
    return inputs_.wal.last_commit > inputs_.receipts.back().last_commit ||
           std::ranges::any_of(inputs_.receipts, [&](const Receipt& receipt) {
             const auto rows = receipt.tables.find(table_.name);
             return rows != receipt.tables.end() &&
                    rows->second.delivered_through < holdings_.replaced_at;
           });
  }

  /// What each receipt gave the table, less what has been replaced. The journal counts the rows
  /// since the last replacement, and those are the latest.
  std::vector<ReceiptRows> standing_rows() const {
    const bool knows_rows = !inputs_.wal.notes.contains(reset_topic(table_.name));
    std::int64_t left = state_.rows;
    std::vector<ReceiptRows> standing(inputs_.receipts.size());
    for (auto&& [receipt, rows] :
         std::views::zip(inputs_.receipts, standing) | std::views::reverse) {
      const auto given = receipt.tables.find(table_.name);
      if (given == receipt.tables.end() || was_emptied(receipt.last_commit)) continue;
      rows = given->second;
      left -= rows.pending;
      if (knows_rows) rows.delivered = std::min(rows.delivered, std::max<std::int64_t>(left, 0));
      left -= rows.delivered;
    }
    return standing;
  }

  void check_files(const std::map<std::int64_t, std::int64_t>& rows_by_commit) {
    table_.pending = rows_after(inputs_.wal, table_.name, state_.delivered_through);
    if (is_being_replaced()) {
      *table_.rows += sum(rows_by_commit, {0, inputs_.wal.last_commit});
      return;
    }
    table_.expected = accepted_rows();
    const auto check = [&](CommitRange commits, const ReceiptRows& rows) {
      // Files of pending commits may be of a delivery that is under way.
      const std::int64_t last = rows.pending > 0 ? rows.delivered_through : commits.last;
      const std::int64_t found = sum(rows_by_commit, {commits.first, last});
      check_range({commits, rows.delivered, found});
      *table_.expected += rows.delivered;
      *table_.rows += found;
    };
    const std::vector<ReceiptRows> standing = standing_rows();
    for (const auto& [receipt, rows] : std::views::zip(inputs_.receipts, standing)) {
      check({receipt.first_commit, receipt.last_commit}, rows);
    }
    if (!rows_by_commit.empty()) {
      check({inputs_.wal.last_commit + 1, rows_by_commit.rbegin()->first}, {});
    }
  }

  static std::int64_t sum(const std::map<std::int64_t, std::int64_t>& rows, CommitRange commits) {
    if (commits.last < commits.first) return 0;
    const std::ranges::subrange within(rows.lower_bound(commits.first),
                                       rows.upper_bound(commits.last));
    return std::ranges::fold_left(within | std::views::values, std::int64_t{0}, std::plus());
  }

  void check_marked_table() {
    const std::int64_t reached =
        resume_point(holdings_.marker, inputs_.wal, state_, holdings_.where);
    table_.pending = rows_after(inputs_.wal, table_.name, reached);
    if (!holdings_.expected) return;
    const ExpectedRows& expected = *holdings_.expected;
    table_.rejected = expected.rejected;
    table_.expected = expected.rows + accepted_rows();
    for (const RangeCount& range : holdings_.ranges) check_range(range);

    const CommitRange all{expected.first_commit, expected.last_commit};
    std::int64_t unexplained = holdings_.rows - *table_.expected;
    for (const Discrepancy& each : found_) unexplained -= each.rows;
    if (unexplained != 0) {
      note(kAnywhere, all, unexplained,
           unexplained > 0 ? counted(unexplained, "row") + " that Skippr did not write"
                           : counted(-unexplained, "row") + " missing");
    }
    check_taken(expected, all);
  }

  /// Holds the sink's account against the journal's, which would show a load lost or repeated.
  void check_taken(const ExpectedRows& expected, CommitRange all) {
    const auto later = state_.segments_after(expected.last_commit);
    const bool counts_the_same_rows =
        wal_of(*holdings_.marker) == inputs_.wal.id &&
        !inputs_.wal.notes.contains(reset_topic(table_.name)) &&
        std::ranges::none_of(later, [](const Segment& segment) {
          return segment.replaces && segment.replaces->is_whole_table();
        });
    const std::int64_t given = state_.rows - rows_after(inputs_.wal, table_.name, all.last);
    if (!counts_the_same_rows || expected.taken.value_or(given) == given) return;
    note("", all, *expected.taken - given,
         fmt::format("it was loaded with {}, but the journal has {}",
                     counted(*expected.taken, "row"), with_commas(given)));
    found_.back().hint =
        "Restore the table and the state folder from the same moment, or load the source again "
        "with `sync --full-refresh`.";
  }

  void check_range(const RangeCount& range) {
    std::int64_t change = range.found - range.expected;
    for (const Discrepancy& each : accepted_) {
      if (each.key == kInRange && range.commits.contains(each.commits.first)) change -= each.rows;
    }
    if (change == 0) return;
    const char* deed = holdings_.rows_by_commit ? "missing" : "removed or changed";
    note(kInRange, range.commits, change,
         change > 0 ? counted(change, "row") + " too many"
                    : fmt::format("{} of {} {}", with_commas(-change),
                                  counted(range.found - change, "row"), deed));
  }

  std::int64_t accepted_rows() const {
    return std::ranges::fold_left(accepted_ | std::views::transform(&Discrepancy::rows),
                                  std::int64_t{0}, std::plus());
  }

  void note(const std::string& key, CommitRange commits, std::int64_t rows,
            const std::string& what) {
    const std::string place =
        commits.last == 0 ? holdings_.where : holdings_.where + ", " + describe(commits);
    const char* changed_hint = holdings_.rows_by_commit ? kChangedFolderHint : kChangedHint;
    found_.push_back({table_.name, commits, rows, printable(place + ": " + what),
                      key.empty() ? kDamagedHint : changed_hint, key});
  }

  const Holdings& holdings_;
  const VerifyInputs& inputs_;
  VerifiedTable& table_;
  const TableState& state_;
  std::vector<Discrepancy> accepted_;
  std::vector<Discrepancy> found_;
};

}  // namespace

std::vector<Discrepancy> reconcile(const Holdings& holdings, const VerifyInputs& inputs,
                                   VerifiedTable& table) {
  table.where = holdings.where;
  return Reconciliation(holdings, inputs, table).run();
}

std::int64_t rows_after(const WalState& wal, const std::string& table, std::int64_t commit) {
  std::int64_t rows = count_rows(wal.tables.at(table).live_segments_after(commit));
  for (const HeldRows& held : wal.held) rows += held.table == table ? held.rows : 0;
  return rows;
}

}  // namespace skippr

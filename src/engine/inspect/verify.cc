#include "engine/inspect/verify.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "engine/inspect/accepted_changes.h"
#include "engine/inspect/reconciliation.h"
#include "wal/deadletter_table.h"
#include "wal/held_rows.h"
#include "wal/journal_store.h"
#include "wal/lake_pin.h"

namespace skippr {
namespace {

RunReceipt sum_up(const Receipt& receipt) {
  RunReceipt run{receipt};
  for (const auto& [name, rows] : receipt.tables) {
    if (is_deadletter_table(name)) continue;
    run.delivered += rows.delivered;
    run.pending += rows.pending;
  }
  run.discarded = receipt.counts.committed - run.delivered - run.pending;
  return run;
}

class Verifier {
 public:
  Verifier(const ResolvedPipeline& pipeline, const Runtime& runtime, const WalFolder& folder,
           Journal& journal)
      : folder_(folder),
        stop_(runtime.stop),
        journal_(journal),
        sink_(make_sink(pipeline.data_sink, pipeline, runtime)),
        deadletter_sink_(make_sink(pipeline.deadletter_sink, pipeline, runtime)),
        accepted_(read_accepted(folder_)),
        verification_{pipeline.name} {
    if (folder.takes_pins()) {
      pin_.emplace(folder.pins_file());
      lake_pin_.emplace(folder);
    }
    receipts_ = journal.receipts();
  }

  Verification run() && {
    examine("", {}, [&] { folder_.journal_store().verify(); });
    for (const Receipt& receipt : receipts_) check_receipt(receipt);
    const WalState wal = journal_.state();
    for (const auto& [name, table] : wal.tables) {
      for (const Segment& segment : table.segments) {
        examine(name, {segment.commit, segment.commit}, [&] { folder_.verify(segment); });
      }
      examine(name, {}, [&] { read_held_rows(wal, name); });
      VerifiedTable& verified = verification_.tables.emplace_back(name);
      verified.pending = rows_after(wal, name, table.delivered_through);
      Sink* sink = (is_deadletter_table(name) ? deadletter_sink_ : sink_).get();
      if (sink == nullptr) continue;
      examine(name, {std::min<std::int64_t>(1, table.delivered_through), table.delivered_through},
              [&] { check_sink(*sink, verified); });
    }
    return std::move(verification_);
  }

 private:
  /// What `step` throws is a discrepancy.
  template <typename Step>
  void examine(const std::string& table, CommitRange commits, Step step) {
    throw_if_stopped(stop_);
    try {
      step();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      verification_.discrepancies.push_back(
          {table, commits, 0, printable(error.message()), printable(error.hint())});
    }
  }

  void check_receipt(const Receipt& receipt) {
    const RunReceipt& run = verification_.runs.emplace_back(sum_up(receipt));
    const auto& [read, committed, deadlettered, filtered] = receipt.counts;
    if (read == committed + deadlettered + filtered && run.discarded >= 0) return;
    verification_.discrepancies.push_back(
        {.commits = CommitRange{receipt.first_commit, receipt.last_commit},
         .message = fmt::format("the receipt for commits {} to {} does not add up",
                                receipt.first_commit, receipt.last_commit),
         .hint = "Restore the pipeline's state folder from a backup."});
  }

  /// As in a query, the pin came first and the journal is read last.
  void check_sink(Sink& sink, VerifiedTable& table) {
    const std::optional<Holdings> holdings = sink.audit({table.name, stop_});
    const std::optional<Landed> landed = holdings ? std::nullopt : sink.probe(table.name);
    WalState wal = journal_.state_of(table.name);
    const TableState& state = wal.tables[table.name];
    if (holdings) {
      verification_.discrepancies.append_range(
          reconcile(*holdings, {receipts_, wal, accepted_}, table));
    } else if (landed) {
      table.where = landed->where;
      table.pending =
          rows_after(wal, table.name, resume_point(landed->marker, wal, state, landed->where));
    }
  }

  const WalFolder& folder_;
  std::stop_token stop_;
  Journal& journal_;
  std::optional<Pin> pin_;
  std::optional<LakePin> lake_pin_;
  std::unique_ptr<Sink> sink_;
  std::unique_ptr<Sink> deadletter_sink_;
  std::vector<Discrepancy> accepted_;
  std::vector<Receipt> receipts_;
  Verification verification_;
};

/// A table that is damaged has been miscounted too, so nothing of it is accepted.
std::vector<Discrepancy> acceptable(const std::vector<Discrepancy>& all) {
  std::set<std::string_view> damaged;
  for (const Discrepancy& each : all) {
    if (each.key.empty()) damaged.insert(each.table);
  }
  std::vector<Discrepancy> changes;
  std::ranges::copy_if(all, std::back_inserter(changes),
                       [&](const Discrepancy& each) { return !damaged.contains(each.table); });
  return changes;
}

}  // namespace

std::int64_t Verification::rejected_from(const std::string& table) const {
  const auto found = std::ranges::find(tables, table, &VerifiedTable::name);
  return found == tables.end() ? 0 : found->rejected;
}

Verification verify(const Config& config, const std::string& pipeline, const Runtime& runtime,
                    const std::function<bool(const std::string& table)>& accepts) {
  const ResolvedPipeline resolved =
      config.resolve(pipeline, {ConnectorRole::kDataSink, ConnectorRole::kDeadletterSink});
  const WalFolder folder = state_folder(resolved, runtime);
  const auto journal = folder.open_journal();
  if (!journal) {
    throw Error(ErrorKind::kConfig,
                fmt::format("{} has no journal: there is no {}", pipeline,
                            folder.journal_store().location()),
                "Run a sync first. If it has run, restore its state folder.");
  }
  Verification first = Verifier(resolved, runtime, folder, *journal).run();
  std::vector<Discrepancy> changes = acceptable(first.discrepancies);
  std::erase_if(changes, [&](const Discrepancy& each) { return !accepts || !accepts(each.table); });
  if (changes.empty()) return first;

  std::vector<Discrepancy> all = read_accepted(folder);
  all.append_range(changes);
  write_accepted(folder, all);
  Verification second = Verifier(resolved, runtime, folder, *journal).run();
  second.accepted = std::move(changes);
  return second;
}

}  // namespace skippr

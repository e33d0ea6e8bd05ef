#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connector/audit.h"
#include "engine/inspect/compare/compared_table.h"
#include "engine/pipeline.h"
#include "wal/receipt.h"

namespace skippr {

/// A Receipt, over the tables other than that of deadletters.
struct RunReceipt {
  Receipt receipt;
  /// committed = delivered + pending + discarded
  std::int64_t delivered = 0;
  std::int64_t pending = 0;
  /// Reset, dropped or replaced before any sink had them.
  std::int64_t discarded = 0;
};

struct VerifiedTable {
  std::string name;
  /// Empty if it has no sink, or one that names no place.
  std::string where;
  /// What the sink holds, and what it should. Either is unset if the sink cannot tell.
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> expected;
  /// Rows that the sink could not hold.
  std::int64_t rejected = 0;
  /// Rows that only the WAL has.
  std::int64_t pending = 0;
};

struct Discrepancy {
  /// Empty for a fault of the journal.
  std::string table;
  /// From 0 to 0 if it concerns none of them.
  CommitRange commits;
  /// The rows too many, or too few if negative.
  std::int64_t rows = 0;
  /// These two are safe to show on a terminal.
  std::string message;
  std::string hint;
  /// Under which it can be accepted. Empty for damage.
  std::string key;
};

struct Verification {
  std::string pipeline;
  /// Oldest first.
  std::vector<RunReceipt> runs;
  std::vector<VerifiedTable> tables;
  std::vector<Discrepancy> discrepancies;
  /// Those that this call has accepted. They are not among the others.
  std::vector<Discrepancy> accepted;
  /// Set only by verify_source(). Their faults are among the discrepancies.
  std::optional<std::vector<ComparedTable>> compared;
  /// The tables that it has made equal to their source, as they were before.
  std::vector<ComparedTable> repaired;

  bool ok() const { return discrepancies.empty(); }

  /// VerifiedTable::rejected, or 0 if there is no such table.
  std::int64_t rejected_from(const std::string& table) const;
};

/// Holds the journal's receipts against the WAL's files and what the sinks really have. It takes no
/// lease, and may run beside a sync. For the tables that it `accepts`, it records that the rows
/// which others have added or removed were meant to be, so that later calls pass over them.
Verification verify(const Config& config, const std::string& pipeline, const Runtime& runtime,
                    const std::function<bool(const std::string& table)>& accepts = nullptr);

/// One object, as docs/guarantees.md describes it.
std::string to_json(const Verification& verification);

}  // namespace skippr

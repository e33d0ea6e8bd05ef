#include "cli/verify_command.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "base/time.h"
#include "cli/comparison_text.h"
#include "engine/inspect/verify.h"

namespace skippr::cli {
namespace {

constexpr std::size_t kShownRuns = 20;

/// The first column is aligned to the left, and the others to the right.
std::string as_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (const auto& [width, cell] : std::views::zip(widths, row))
      width = std::max(width, cell.size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("  {:{}}", row.front(), widths.front());
    for (const auto& [width, cell] : std::views::zip(widths, row) | std::views::drop(1))
      text += fmt::format("  {:>{}}", cell, width);
    text += '\n';
  }
  return text;
}

std::string list_runs(std::span<const RunReceipt> runs) {
  if (runs.empty()) return "  nothing has been committed\n";
  const auto shown = runs.last(std::min(runs.size(), kShownRuns));
  std::vector<std::vector<std::string>> rows = {{"run", "commits", "read", "deadlettered",
                                                 "filtered", "committed", "delivered", "pending",
                                                 "discarded"}};
  for (const auto& [receipt, delivered, pending, discarded] : shown) {
    const std::string began = format_timestamp(receipt.began_at_ms / 1000, 1) + 'Z';
    auto& row = rows.emplace_back();
    row.push_back(receipt.is_summary ? "earlier runs" : began);
    row.push_back(fmt::format("{}-{}", receipt.first_commit, receipt.last_commit));
    const RecordCounts& counts = receipt.counts;
    for (const std::int64_t count : {counts.read, counts.deadlettered, counts.filtered,
                                     counts.committed, delivered, pending, discarded}) {
      row.push_back(count < 0 ? "?" : with_commas(count));
    }
  }
  if (shown.size() == runs.size()) return as_columns(rows);
  return fmt::format("{}  and {} before those, which `--output json` lists\n", as_columns(rows),
                     counted(runs.size() - shown.size(), "run"));
}

std::string describe(const VerifiedTable& table) {
  std::vector<std::string> facts;
  if (table.rows) {
    std::string fact = fmt::format("{} in {}", counted(*table.rows, "row"), table.where);
    if (table.expected == table.rows) {
      fact += ", as expected";
    } else if (table.expected >= 0) {
      fact += ", but expected " + with_commas(*table.expected);
    } else if (*table.rows > 0) {
      fact += ", with no count to hold that against";
    }
    facts.push_back(fact);
  } else if (!table.where.empty()) {
    facts.push_back(table.where + " cannot be counted");
  }
  if (table.rejected > 0) facts.push_back(with_commas(table.rejected) + " rejected by the sink");
  if (table.pending > 0) facts.push_back(counted(table.pending, "row") + " only in the WAL");
  if (facts.empty()) facts.emplace_back("nothing to count");
  return printable(fmt::format("{}: {}", table.name, fmt::join(facts, "; ")));
}

std::string as_text(const Verification& verification) {
  std::string text = fmt::format("{}: {}\n{}", printable(verification.pipeline),
                                 verification.ok() ? "ok" : "NOT OK", list_runs(verification.runs));
  for (const VerifiedTable& table : verification.tables) text += "  " + describe(table) + '\n';
  for (const ComparedTable& table : verification.repaired) text += describe_repair(table);
  if (verification.compared) {
    for (const ComparedTable& table : *verification.compared) text += describe_comparison(table);
  }
  for (const Discrepancy& change : verification.accepted) {
    text += fmt::format("  accepted: {}\n", change.message);
  }
  for (const Discrepancy& discrepancy : verification.discrepancies) {
    text += fmt::format("  error: {}\n", discrepancy.message);
    if (!discrepancy.hint.empty()) text += fmt::format("    hint: {}\n", discrepancy.hint);
  }
  return text;
}

}  // namespace

bool run_verify(Invocation& invocation, bool as_json, VerifyFlags flags) {
  const std::vector<Session> sessions = invocation.sessions();
  const std::stop_token stop = invocation.interrupts.arm();
  std::vector<std::string> objects;
  bool ok = true;
  for (const Session& session : sessions) {
    try {
      const Verification verification = flags.source ? session.verify_source(flags.repair, stop)
                                                     : session.verify(stop, flags.accept);
      ok &= verification.ok();
      as_json ? objects.push_back(to_json(verification)) : write_output(as_text(verification));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      invocation.console.print(error);
      ok = false;
    }
  }
  if (as_json) {
    write_output(fmt::format("{{\"ok\":{},\"pipelines\":[{}]}}\n", ok, fmt::join(objects, ",")));
  }
  return ok;
}

}  // namespace skippr::cli

#include "wal/sqlite_receipts.h"

#include <map>
#include <ranges>

namespace skippr {
namespace {

constexpr std::int64_t kMostReceipts = 1000;

}  // namespace

std::vector<Receipt> SqliteReceipts::read() {
  std::map<std::int64_t, Receipt> receipts;
  for (auto row = database_.query("SELECT * FROM receipts"); row.next();) {
    receipts[row.integer(0)] = {
        .first_commit = row.integer(0),
        .last_commit = row.integer(1),
        .began_at_ms = row.integer(3),
        .ended_at_ms = row.integer(4),
        .is_summary = row.text(2).empty(),
        .counts = RecordCounts{row.integer(5), row.integer(6), row.integer(7), row.integer(8)}};
  }
  // A table that DROP PIPELINE has forgotten is owed nothing.
  for (auto row = database_.query(
           "SELECT first_commit, table_name, receipt_rows.rows - discarded, delivered_through "
           "FROM receipt_rows LEFT JOIN tables ON name = table_name");
       row.next();) {
    receipts[row.integer(0)].tables[row.text(1)] = {.delivered = row.integer(2),
                                                    .delivered_through = row.integer(3)};
  }
  for (auto row = database_.query(R"sql(
         SELECT (SELECT max(first_commit) FROM receipts WHERE first_commit <= commit_number),
           table_name, segments.rows
         FROM segments JOIN tables ON name = table_name WHERE commit_number > delivered_through
         UNION ALL SELECT (SELECT max(first_commit) FROM receipts), table_name, rows FROM held
       )sql");
       row.next();) {
    ReceiptRows& rows = receipts[row.integer(0)].tables[row.text(1)];
    rows.delivered -= row.integer(2);
    rows.pending += row.integer(2);
  }
  return {std::from_range, receipts | std::views::values};
}

void SqliteReceipts::enter(const Commit& commit, const std::string& writer) {
  const std::int64_t receipt = receipt_for(commit, writer);
  const RecordCounts& counts = commit.counts;
  database_.execute(
      "UPDATE receipts SET last_commit = ?2, ended_at_ms = iif(?4 > 0, ?3, ended_at_ms), "
      "read = read + ?4, committed = committed + ?5, deadlettered = deadlettered + ?6, "
      "filtered = filtered + ?7 WHERE first_commit = ?1",
      receipt, commit.number, commit.committed_at_ms, counts.read, counts.committed,
      counts.deadlettered, counts.filtered);
  std::map<std::string, std::int64_t> added;
  for (const Segment& segment : commit.segments) added[segment.table] += segment.rows;
  for (const HeldRows& held : commit.held) added[held.table] += held.rows;
  for (const auto& [table, rows] : added) add_rows(receipt, table, rows);
  if (!commit.seals) return;
  // No receipt begins while rows are held, so those are of this one too.
  for (auto row = database_.query("SELECT table_name, sum(rows) FROM held GROUP BY 1");
       row.next();) {
    add_rows(receipt, row.text(0), -row.integer(1));
  }
}

std::int64_t SqliteReceipts::receipt_for(const Commit& commit, const std::string& writer) {
  if (auto latest =
          database_.query("SELECT first_commit, writer FROM receipts ORDER BY 1 DESC LIMIT 1");
      latest.next() && (commit.counts.read == 0 || latest.text(1) == writer)) {
    return latest.integer(0);
  }
  // Held rows will share a segment with this run's, so their runs share a receipt.
  if (auto shared =
          database_.query("SELECT first_commit FROM receipts WHERE EXISTS (SELECT 1 FROM held) "
                          "ORDER BY 1 DESC LIMIT 1");
      shared.next()) {
    const std::int64_t receipt = shared.integer(0);
    database_.execute("UPDATE receipts SET writer = '' WHERE first_commit = ?", receipt);
    return receipt;
  }
  fold_oldest();
  database_.execute("INSERT INTO receipts VALUES (?1, ?1, ?2, ?3, ?3, 0, 0, 0, 0)", commit.number,
                    writer, commit.committed_at_ms);
  return commit.number;
}

void SqliteReceipts::add_rows(std::int64_t receipt, const std::string& table, std::int64_t rows) {
  database_.execute(
      "INSERT INTO receipt_rows VALUES (?1, ?2, ?3, 0) ON CONFLICT DO UPDATE SET rows = rows + ?3",
      receipt, table, rows);
}

void SqliteReceipts::discard_if_owed(const Segment& segment) {
  database_.execute(
      "UPDATE receipt_rows SET discarded = discarded + ?3 WHERE table_name = ?1 "
      "AND first_commit = (SELECT max(first_commit) FROM receipts WHERE first_commit <= ?2) "
      "AND ?2 > (SELECT delivered_through FROM tables WHERE name = ?1)",
      segment.table, segment.commit, segment.rows);
}

/// Makes room for a receipt by adding the second to the first, whose first commit is always 1.
void SqliteReceipts::fold_oldest() {
  auto census = database_.query(
      "SELECT count(*), min(first_commit) FILTER (WHERE first_commit > 1) FROM receipts");
  if (!census.next() || census.integer(0) < kMostReceipts) return;
  const std::int64_t second = census.integer(1);
  database_.execute(
      "REPLACE INTO receipts SELECT 1, max(last_commit), '', min(began_at_ms), max(ended_at_ms), "
      "sum(read), sum(committed), sum(deadlettered), sum(filtered) "
      "FROM receipts WHERE first_commit <= ?",
      second);
  database_.execute(
      "REPLACE INTO receipt_rows SELECT 1, table_name, sum(rows), sum(discarded) "
      "FROM receipt_rows WHERE first_commit <= ? GROUP BY table_name",
      second);
  database_.execute("DELETE FROM receipts WHERE first_commit = ?", second);
  database_.execute("DELETE FROM receipt_rows WHERE first_commit = ?", second);
}

}  // namespace skippr

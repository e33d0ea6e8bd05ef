#include "sinks/sql/audit.h"

#include <algorithm>
#include <map>

#include "sinks/sql/table.h"

namespace skippr::warehouse {
namespace {

void count_rows_of(Table& table, Holdings& holdings) {
  std::map<std::int64_t, std::int64_t> rows = table.database().rows_by_transaction(table.sql());
  for (const auto& [transaction, count] : rows) holdings.rows += count;
  if (!holdings.expected) return;

  std::int64_t strangers = holdings.rows - holdings.expected->rows;
  std::vector<RangeCount> ranges;
  for (const Append& append : table.entry().appends) {
    const std::int64_t found = rows[append.transaction];
    // After a restore into another cluster, the same number means another transaction.
    if (found > append.rows) return;
    strangers += append.rows - found;
    ranges.push_back({append.commits, append.rows, found});
  }
  // A restore, or a change of a column's type, writes every row so far again.
  const auto first =
      strangers <= 0
          ? ranges.begin()
          : std::ranges::find_if(ranges, [](const RangeCount& range) { return range.found > 0; });
  holdings.ranges.assign(first, ranges.end());
}

}  // namespace

Holdings audit_table(Database& database, ControlTable& control, const std::string& wal_table) {
  while (true) {
    database.lock(fitted_name(wal_table, database.dialect().names));
    Table table(database, control, wal_table);
    const Entry& entry = table.entry();
    Holdings holdings{.where = table.where(), .marker = entry.marker, .expected = entry.expected};
    if (table.exists()) count_rows_of(table, holdings);
    const bool stood_still = control.read(entry.table).revision == entry.revision;
    database.commit();
    if (stood_still) return holdings;
  }
}

}  // namespace skippr::warehouse

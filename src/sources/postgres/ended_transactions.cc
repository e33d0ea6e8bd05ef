#include "sources/postgres/ended_transactions.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::postgres::source {
namespace {

/// The last row is the snapshot's xmax, which may be too new to have a status.
constexpr const char* kUnendedIds = R"(
  SELECT id
  FROM (SELECT s, generate_series(pg_snapshot_xmin(s)::text::bigint,
                                  pg_snapshot_xmax(s)::text::bigint) AS id
        FROM pg_current_snapshot() AS s) AS recent
  WHERE CASE WHEN pg_visible_in_snapshot(id::text::xid8, s)
             THEN pg_xact_status(id::text::xid8) = 'in progress' ELSE true END
  ORDER BY id)";

/// The latest 64-bit id that ends in the row's `xmin`.
constexpr const char* kWriterOfRow = "{0} - (({0} - xmin::text::bigint) & 4294967295)";
constexpr const char* kNextId = "(SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint)";

/// Until its first checkpoint, a promoted server has its new timeline only in the second place.
constexpr const char* kDescribeHistory = R"(
  SELECT concat_ws('/', system_identifier, greatest(timeline_id, min_recovery_end_timeline))
  FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery())";

}  // namespace

EndedTransactions EndedTransactions::now(Connection& session) {
  const Result unended = session.execute(kUnendedIds);
  EndedTransactions ended;
  std::vector<std::int64_t>& bounds = ended.bounds_;
  for (int row = 0; row < unended.rows(); ++row) {
    const std::int64_t id = std::stoll(std::string(unended.text(row, 0)));
    if (bounds.empty() || bounds.back() != id) bounds.insert(bounds.end(), {id, id});
    ++bounds.back();
  }
  bounds.pop_back();
  return ended;
}

EndedTransactions::EndedTransactions(std::string_view text) {
  for (const std::string& bound : split(text, ',')) bounds_.push_back(std::stoll(bound));
}

std::string EndedTransactions::to_text() const { return fmt::to_string(fmt::join(bounds_, ",")); }

bool EndedTransactions::contains(std::int64_t id) const {
  return (std::ranges::upper_bound(bounds_, id) - bounds_.begin()) % 2 == 0;
}

bool EndedTransactions::includes(const EndedTransactions& earlier) const {
  const auto agrees = [&](std::int64_t id) { return contains(id) || !earlier.contains(id); };
  return std::ranges::all_of(bounds_, agrees) && std::ranges::all_of(earlier.bounds_, agrees);
}

bool EndedTransactions::lacks_any_begun_by(const EndedTransactions& earlier) const {
  return bounds_.front() < earlier.bounds_.back();
}

std::string EndedTransactions::wrote_row() const {
  return fmt::format("width_bucket({}, '{{{}}}'::bigint[]) % 2 = 0",
                     fmt::format(kWriterOfRow, kNextId), to_text());
}

std::string read_id_space(Connection& session) {
  std::string database(session.execute("SELECT current_database()").text(0, 0));
  try {
    return fmt::format("{}/{}", session.execute(kDescribeHistory).text(0, 0), database);
  } catch (const Refusal&) {
    // A hosted server may withhold those functions. The cursor's values still find newer rows.
    return database;
  }
}

}  // namespace skippr::postgres::source

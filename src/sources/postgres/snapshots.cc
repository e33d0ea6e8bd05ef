#include "sources/postgres/snapshots.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "sources/postgres/copier.h"
#include "sources/postgres/cursor.h"
#include "sources/postgres/mirrored_tables.h"
#include "sources/postgres/selection.h"

namespace skippr::postgres::source {
namespace {

/// The tables' definitions, as MirroredTables spells them.
constexpr const char* kCopiedPosition = "copied";

bool is_replaced(const Route& route) {
  return route.treatment.policy == WritePolicy::kReplaceTable;
}

/// Whether its copies keep one row for each of the source's, and not every reading of it.
bool keeps_each_row_once(const Route& route, const Settings& settings) {
  const bool adds_new_rows =
      route.treatment.policy == WritePolicy::kAppend && has_cursor(route.table, settings);
  return route.treatment.can_replace && (is_replaced(route) || route.merges() || adds_new_rows);
}

class SnapshotSubscription final : public Subscription {
 public:
  SnapshotSubscription(const Settings& settings, Intake& intake) : intake_(intake) {
    const auto session = open_session(settings);
    Catalog catalog(*session);
    MirroredTables copied(intake.position(kCopiedPosition).value_or(""));
    const auto follow_migration = [&](CopyJob& job) {
      const Route& route = job.route;
      if (copied.knows(route) ? copied.has_migrated(route, catalog) : is_replaced(route)) {
        job.replaces |= keeps_each_row_once(route, settings);
        if (keeps_each_row_once(route, settings)) job.columns = Columns::kRenewed;
      }
      copied.record(route);
    };

    std::vector<CopyJob> jobs;
    for (Route& route : plan_snapshot(catalog, settings, intake)) {
      // A whole copy of a table that merges must also rid it of the rows that have gone.
      const bool replaces = route.merges() && route.treatment.can_replace;
      CopyJob& job = jobs.emplace_back(std::move(route), "", replaces);
      if (!is_replaced(job.route)) follow_migration(job);
    }
    positions_ = narrow_to_new_rows(jobs, *session, settings, intake);
    copier_.emplace(settings, intake);
    for (CopyJob& job : jobs) {
      if (is_replaced(job.route) || job.replaces) copier_->measure_numbers(job.route);
      // Here the types that its numbers need count as a part of its definition.
      if (is_replaced(job.route)) follow_migration(job);
      copier_->queue(std::move(job));
    }
    positions_[kCopiedPosition] = copied.to_text();
  }

  Flow pump(std::chrono::milliseconds /*patience*/) override {
    if (!copier_->copy_some()) return Flow::kMore;
    intake_.settle(positions_);
    return Flow::kEnded;
  }

 private:
  Intake& intake_;
  std::optional<Copier> copier_;
  Positions positions_;
};

}  // namespace

std::vector<Route> plan_snapshot(Catalog& catalog, const Settings& settings, Intake& intake) {
  std::vector<Route> routes =
      name_routes(catalog.describe_now(select_tables(catalog, settings, intake)), settings, intake);
  const auto is_incremental = [&](const Route& route) { return has_cursor(route.table, settings); };
  if (!settings.cursor_field.empty() && !routes.empty() &&
      std::ranges::none_of(routes, is_incremental)) {
    throw Error(ErrorKind::kConfig,
                fmt::format("no table has the cursor_field {}", settings.cursor_field),
                "Spell the column as Postgres does.");
  }
  if (routes.empty() && intake.tables().empty()) {
    throw Error(ErrorKind::kConfig, "Postgres has no table to copy",
                "Check `database`. Name tables outside the schema public under `tables`.");
  }
  std::erase_if(routes, [&](const Route& route) {
    const auto refusal = check_readable(route.table);
    if (refusal) intake.stop(route.origin.stream, *refusal);
    return refusal || intake.is_stopped(route.origin.stream);
  });
  for (Route& route : routes) {
    StreamShape shape;
    shape.policy = is_incremental(route) ? WritePolicy::kMergeByKey : WritePolicy::kReplaceTable;
    // A key does not bind the tables that inherit it.
    if (!route.table.has_heirs)
      shape.primary_key = columns_where(route.table, &Column::in_primary_key);
    declare(route, shape, intake,
            [&](const Route& declared) { return keeps_each_row_once(declared, settings); });
  }
  return routes;
}

std::unique_ptr<Subscription> subscribe_to_snapshot(const Settings& settings, Intake& intake) {
  return std::make_unique<SnapshotSubscription>(settings, intake);
}

}  // namespace skippr::postgres::source

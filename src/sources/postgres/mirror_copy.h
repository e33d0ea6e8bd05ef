// The copies that replication makes, of what no change will bring.
#pragma once

#include <vector>

#include "sources/postgres/copier.h"
#include "sources/postgres/survey.h"

namespace skippr::postgres::source {

struct CopyPlan {
  /// The tables that need a copy.
  std::vector<Route> stale;
  /// An open stream must be closed, since it reads the wrong tables or from the wrong place.
  bool restarts_stream = false;
};

/// Brings `survey.mirrored` up to date with the routes, and hands over the new columns of the
/// tables that need no copy. It settles nothing.
CopyPlan plan_copies(const Settings& settings, Survey& survey, Catalog& catalog, Intake& intake);

/// Copies what some tables lack, as they were at a slot's starting point.
class MirrorCopy {
 public:
  /// The session that exported `start` may close afterwards. `survey` must outlive the copy.
  MirrorCopy(const Settings& settings, Survey& survey, Intake& intake,
             const std::vector<Route>& routes, const StartingPoint& start);

  Lsn point() const { return copier_.point(); }

  /// As Copier::copy_some(). At the end, it records the tables in `survey.mirrored`.
  bool copy_some();

 private:
  CopyJob job_for(Route route, const Intake& intake);

  Survey& survey_;
  Copier copier_;
  /// As they were at the starting point.
  std::vector<Route> routes_;
};

}  // namespace skippr::postgres::source

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/postgres/admission.h"
#include "sources/postgres/mirrored_tables.h"
#include "sources/postgres/slot.h"
#include "sources/postgres/timeline.h"

namespace skippr::postgres::source {

/// The positions beside kLsnPosition.
inline constexpr const char* kServerPosition = "server";
inline constexpr const char* kPublicationPosition = "publication";
inline constexpr const char* kTablesPosition = "tables";
/// The slot that the pipeline created, where no publication of its own can say so.
inline constexpr const char* kOwnSlotPosition = "own_slot";

/// What replication finds as it starts.
struct Survey {
  /// The cluster and the database.
  std::string server;
  TimelineWatch timeline;
  /// The end of the server's log.
  Lsn now = 0;
  /// Where to resume. Without it, replication starts over.
  std::optional<Lsn> position;
  Publication publication;
  std::optional<Slot> slot;
  /// The slot that the pipeline created, or empty. The settings may name another by now.
  std::string own_slot;
  MirroredTables mirrored;
  std::vector<Route> routes;
  /// See Admitted.
  std::vector<Route> stopped;

  std::vector<Route> all_routes() const;

  /// Whether a table that has stopped is a log that stays published, to go on from where it was.
  bool keeps_its_place(const Route& route) const;
};

/// Declares the tables. Throws if the slot has lost any change. It changes
/// nothing in the source.
Survey survey_source(const Settings& settings, Connection& session, Admission& admission,
                     const Intake& intake);

/// Throws kSource unless the slot still has every change after `position`.
void require_no_gap(const Settings& settings, Connection& session, Lsn position);

/// Drops the slot and the publication, if the pipeline created them.
void remove_from_source(const Settings& settings, const Positions& positions);

}  // namespace skippr::postgres::source

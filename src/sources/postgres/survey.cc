#include "sources/postgres/survey.h"

#include <utility>

#include <fmt/format.h>

#include "schema/names.h"
#include "sources/postgres/change_stream.h"

namespace skippr::postgres::source {
namespace {

void check_server(Connection& session) {
  if (session.execute("SHOW wal_level").text(0, 0) == "logical") return;
  throw Error(ErrorKind::kConfig, "Postgres does not log enough for replication",
              "Run ALTER SYSTEM SET wal_level = logical and restart it, or set `cdc_mode: "
              "snapshot`.");
}

void identify(Survey& survey, const Settings& settings) {
  std::unique_ptr<Connection> session;
  try {
    session = open_session(settings, Protocol::kReplication);
  } catch (const Error& error) {
    if (!error.message().contains("REPLICATION") && !error.message().contains("replication role")) {
      throw;
    }
    throw Error(ErrorKind::kConfig, error.message(), "Run ALTER ROLE ... REPLICATION for `user`.");
  }
  const Result system = session->execute("IDENTIFY_SYSTEM");
  survey.server = fmt::format("{}/{}", system.text(0, 0), system.text(0, 3));
  survey.now = parse_lsn(system.text(0, 2));
  survey.timeline = TimelineWatch(std::move(session));
}

Error gap(const Settings& settings, Lsn position, std::string_view reason) {
  return {ErrorKind::kSource,
          fmt::format("there is a gap in the changes after {}: {}", format_lsn(position), reason),
          settings.mode == Mode::kCdcOnly
              ? fmt::format("To go on from now without them: RESET PIPELINE {}",
                            sql_identifier(settings.pipeline))
              : "Copy the tables again with `sync --full-refresh`, or after RESET PIPELINE."};
}

void require_slot_at(const std::optional<Slot>& slot, Lsn position, const Settings& settings) {
  const std::string name = "the replication slot " + settings.slot;
  if (!slot) throw gap(settings, position, name + " is gone");
  if (slot->is_lost) {
    throw gap(settings, position, "the server has removed log that " + name + " needs");
  }
  if (slot->confirmed > position) {
    throw gap(settings, position,
              fmt::format("{} has moved on to {}", name, format_lsn(slot->confirmed)));
  }
}

void check_slot(const Survey& survey, const Settings& settings, const Intake& intake) {
  const bool is_adopted = !survey.position && survey.own_slot != settings.slot;
  if (survey.slot && (!survey.slot->is_suitable || (is_adopted && survey.slot->is_lost))) {
    throw Error(ErrorKind::kConfig,
                fmt::format("the replication slot {} {}", settings.slot,
                            survey.slot->is_suitable ? "has lost its place in the log"
                                                     : "is for another database or plugin"),
                "Set another replication_slot_name.");
  }
  if (!survey.position) return;
  const Lsn position = *survey.position;
  const bool is_same_server = intake.position(kServerPosition) == survey.server;
  const TimelineHistory followed(intake.position(kTimelinePosition).value_or(""));
  if (const auto fork = survey.timeline.history().fork_before(position, followed);
      fork && is_same_server) {
    throw gap(settings, position,
              fmt::format("in a failover or a restore the server went back to {}, and lost changes "
                          "that were already loaded",
                          format_lsn(*fork)));
  }
  if (!is_same_server || position > survey.now) {
    throw gap(settings, position, "this is not the database that the pipeline has been reading");
  }
  require_slot_at(survey.slot, position, settings);
  if (intake.position(kPublicationPosition) != std::to_string(survey.publication.oid)) {
    throw gap(settings, position,
              fmt::format("the publication {} is gone or was made anew", settings.publication));
  }
}

}  // namespace

std::vector<Route> Survey::all_routes() const {
  std::vector<Route> all = routes;
  all.append_range(stopped);
  return all;
}

bool Survey::keeps_its_place(const Route& route) const {
  return mirrored.follows(route, publication) && mirrored.was_log(route) &&
         has_identity(route.table);
}

Survey survey_source(const Settings& settings, Connection& session, Admission& admission,
                     const Intake& intake) {
  check_server(session);
  Survey survey;
  identify(survey, settings);
  survey.publication = read_publication(session, settings);
  if (survey.publication.objection) throw Error(*survey.publication.objection);
  survey.slot = read_slot(session, settings.slot);
  survey.own_slot = survey.publication.own_slot;
  if (survey.own_slot.empty()) survey.own_slot = intake.position(kOwnSlotPosition).value_or("");
  if (const auto position = intake.position(kLsnPosition)) {
    survey.position = parse_lsn(*position);
    survey.mirrored = MirroredTables(intake.position(kTablesPosition).value_or(""));
  }
  check_slot(survey, settings, intake);
  auto [routes, stopped] = admission.admit(survey.publication);
  if (routes.empty() && !survey.position) {
    throw Error(ErrorKind::kConfig, "Postgres has no table to replicate",
                stopped.empty() ? "Check `database`, and the publication if it is one of your own. "
                                  "Name tables outside the schema public under `tables`."
                                : "");
  }
  survey.routes = std::move(routes);
  survey.stopped = std::move(stopped);
  return survey;
}

void require_no_gap(const Settings& settings, Connection& session, Lsn position) {
  require_slot_at(read_slot(session, settings.slot), position, settings);
}

void remove_from_source(const Settings& settings, const Positions& positions) {
  const auto session = open_session(settings);
  const Publication publication = read_publication(*session, settings);
  if (!publication.own_slot.empty()) drop_slot(*session, publication.own_slot, settings.stop);
  if (const auto own = positions.find(kOwnSlotPosition);
      own != positions.end() && !own->second.empty()) {
    drop_slot(*session, own->second, settings.stop);
  }
  if (publication.oid != 0 && publication.is_ours) {
    session->execute("DROP PUBLICATION " + quote_identifier(settings.publication));
  }
  if (!publication.objection && read_slot(*session, settings.slot)) {
    settings.log.warn(
        "the replication slot {0} is not known to be this pipeline's, so it stays and keeps the "
        "server's log. To remove it: SELECT pg_drop_replication_slot('{0}')",
        settings.slot);
  }
}

}  // namespace skippr::postgres::source

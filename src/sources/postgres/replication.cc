#include "sources/postgres/replication.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "sources/postgres/change_stream.h"
#include "sources/postgres/copier.h"
#include "sources/postgres/relation.h"
#include "sources/postgres/survey.h"

namespace skippr::postgres::source {
namespace {

using Clock = std::chrono::steady_clock;

/// How often the catalog is searched for new tables and changed definitions.
constexpr std::chrono::seconds kReviewInterval{5};

constexpr const char* kEndOfLog = R"(
  SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
              ELSE pg_current_wal_flush_lsn() END)";

/// Thrown where the stream tells of a table in a way that the last reading of the catalog does not
/// explain. Its changes cannot be taken until the catalog has been read again.
struct UnexpectedRelation : std::exception {
  UnexpectedRelation(Relation found, Oid found_below)
      : relation(std::move(found)), root(found_below) {}

  Relation relation;
  /// The table that it is a partition of, or 0.
  Oid root;
};

bool has_part(const Route& route, Oid part) {
  return std::ranges::contains(route.table.parts, part, &Part::oid);
}

class Replication final : public Subscription {
 public:
  Replication(const Settings& settings, Intake& intake, bool once)
      : settings_(settings),
        intake_(intake),
        session_(open_session(settings)),
        catalog_(*session_),
        admission_(settings, catalog_, intake),
        state_(survey_source(settings, *session_, admission_, intake)),
        end_(once ? state_.now : kEndless) {
    // Earlier releases kept no definitions where they made no copies.
    if (state_.position && !copies() && !intake.position(kTablesPosition)) record_published();
    publish_tables();
    if (state_.position) {
      record_history();
      plan_copies();
    } else {
      start_over();
    }
  }

  Flow pump(std::chrono::milliseconds patience) override {
    if (!stream_) catching_up_ = find_route_behind();
    if (copier_ && !stream_ && !catching_up_ && *state_.position >= copier_->point()) {
      if (copier_->copy_some()) finish_copies();
      return Flow::kMore;
    }
    try {
      return read_changes(patience);
    } catch (const UnexpectedRelation& unexpected) {
      rewind_and_review(unexpected);
      return Flow::kMore;
    }
  }

  void acknowledge() override {
    if (stream_) stream_->confirm(state_.mirrored.earliest_resume_lsn(*state_.position));
    if (has_ended_) stream_->close();
  }

  void hold_back() override {
    if (stream_) stream_->keep_alive();
  }

  std::optional<Lag> lag() const override {
    if (!state_.position) return std::nullopt;
    const Lsn reached = stream_ ? stream_->reached() : *state_.position;
    const Lsn behind = state_.now - std::min(state_.now, reached);
    return Lag{static_cast<std::int64_t>(behind), "bytes"};
  }

 private:
  bool copies() const { return settings_.mode == Mode::kSnapshotThenCdc; }

  Flow read_changes(std::chrono::milliseconds patience) {
    if (!stream_) open_stream();
    const bool is_on_the_way = catching_up_ || copier_;
    const Flow flow = stream_->pump(patience, catching_up_ ? *state_.position
                                              : copier_    ? copier_->point()
                                                           : end_);
    if (is_on_the_way && flow == Flow::kEnded) {
      stream_.reset();
      return Flow::kMore;
    }
    has_ended_ = flow == Flow::kEnded;
    if (end_ == kEndless && !is_on_the_way && stream_->is_settled() &&
        Clock::now() - last_review_ >= kReviewInterval) {
      review();
      plan_copies();
    }
    return flow;
  }

  /// A log that had stopped, and must catch up with the others before they go on.
  std::optional<Route> find_route_behind() {
    for (const Route& route : state_.routes) {
      const std::optional<Lsn> place = state_.mirrored.resume_lsn(route);
      if (place && *place < *state_.position) return route;
      if (place) settle_catch_up(route, *place);
    }
    return std::nullopt;
  }

  void settle_catch_up(const Route& route, Lsn reached) {
    state_.mirrored.set_resume_lsn(
        route, reached < *state_.position ? std::optional(reached) : std::nullopt);
    settle_tables();
  }

  void settle_changes(Lsn reached) {
    if (catching_up_) {
      settle_catch_up(*catching_up_, reached);
      return;
    }
    state_.position = reached;
    intake_.settle({{kLsnPosition, format_lsn(reached)}});
  }

  void settle_tables() {
    const std::string text = state_.mirrored.to_text();
    if (text != intake_.position(kTablesPosition).value_or(""))
      intake_.settle({{kTablesPosition, text}});
  }

  /// The server passes silently over whatever another reader has confirmed since the survey.
  void open_stream() {
    const Lsn from = catching_up_ ? *state_.mirrored.resume_lsn(*catching_up_) : *state_.position;
    try {
      stream_.emplace(settings_, std::bind_front(&Replication::writer_for, this),
                      std::bind_front(&Replication::settle_changes, this), from);
    } catch (const Refusal&) {
      require_no_gap(settings_, *session_, from);
      throw;
    }
    require_no_gap(settings_, *session_, from);
  }

  /// A slot that someone else made is never dropped, only read from a later point.
  void start_over() {
    if (!state_.own_slot.empty()) drop_slot(*session_, state_.own_slot, settings_.stop);
    const bool is_adopted = state_.slot && state_.own_slot != settings_.slot;
    if (is_adopted && !copies()) {
      state_.position = state_.slot->confirmed;
    } else {
      if (!is_adopted) record_ownership();
      const auto exporter = open_session(settings_, Protocol::kReplication);
      const StartingPoint start =
          is_adopted ? create_temporary_slot(*exporter) : create_slot(*exporter, settings_.slot);
      state_.position = start.lsn;
      if (copies()) queue_copies(state_.routes, start);
    }
    if (!copies()) record_published();
    for (const Route& route : state_.stopped) state_.mirrored.invalidate(route);
    if (!copies()) commit_state();
  }

  /// It comes before the slot does, so that no crash leaves one that is no one's.
  void record_ownership() {
    if (state_.publication.is_ours) {
      claim_slot(*session_, settings_);
      return;
    }
    intake_.settle({{kOwnSlotPosition, settings_.slot}});
    intake_.commit();
  }

  std::vector<Route> all_routes() const {
    std::vector<Route> all = state_.routes;
    all.append_range(state_.stopped);
    return all;
  }

  void record_published() {
    for (const Route& route : all_routes()) {
      if (state_.publication.members.contains(route.table.oid))
        state_.mirrored.record(route, state_.publication);
    }
  }

  bool keeps_its_place(const Route& stopped) const {
    return state_.mirrored.follows(stopped, state_.publication) &&
           state_.mirrored.was_log(stopped) && has_identity(stopped.table);
  }

  void publish_tables() {
    std::vector<Route> published = state_.routes;
    std::ranges::copy_if(state_.stopped, std::back_inserter(published),
                         std::bind_front(&Replication::keeps_its_place, this));
    publish(state_.publication, published, *session_, settings_);
  }

  /// Reads the catalog again. Nothing may be tentative.
  void review() {
    intake_.commit();
    last_review_ = Clock::now();
    state_.now = parse_lsn(session_->execute(kEndOfLog).text(0, 0));
    const Oid known_publication = state_.publication.oid;
    state_.publication = read_publication(*session_, settings_);
    if (state_.publication.objection) throw Error(*state_.publication.objection);
    if (state_.publication.oid != known_publication) {
      throw Error(ErrorKind::kRetryable,
                  "the publication " + settings_.publication + " has been dropped");
    }
    auto [routes, stopped] = admission_.admit(state_.publication);
    state_.routes = std::move(routes);
    state_.stopped = std::move(stopped);
    publish_tables();
  }

  const Route* find_route(Oid table) const {
    const auto found =
        std::ranges::find(state_.routes, table, [](const Route& route) { return route.table.oid; });
    return found == state_.routes.end() ? nullptr : &*found;
  }

  /// Whether a table that is not known yet may have changes that no copy will make up for.
  bool may_be_new(Oid table) {
    const auto has_it = [&](const Route& route) { return has_part(route, table); };
    return !copies() && !state_.publication.is_ours && settings_.tables.empty() &&
           std::ranges::none_of(state_.routes, has_it) && sought_.insert(table).second;
  }

  std::unique_ptr<TableWriter> writer_for(const Relation& relation) {
    if (catching_up_ && relation.table != catching_up_->table.oid) return nullptr;
    const Route* route = find_route(relation.table);
    const Route* root = find_route(std::exchange(last_root_, 0));
    if (route == nullptr && root != nullptr && !has_part(*root, relation.table))
      throw UnexpectedRelation(relation, root->table.oid);
    if (route == nullptr && may_be_new(relation.table)) throw UnexpectedRelation(relation, 0);
    if (route == nullptr || !state_.mirrored.follows(*route, state_.publication)) return nullptr;
    if (route->merges()) {
      if (!agrees_with(relation, *route, catalog_)) throw UnexpectedRelation(relation, 0);
      if (route->table.kind == 'p') last_root_ = relation.table;
    }
    return std::make_unique<TableWriter>(*route, columns_of(relation, catalog_), intake_);
  }

  /// Goes back to the last settled place. A migration may have been undone since, but not what it
  /// did to rows.
  void rewind_and_review(const UnexpectedRelation& unexpected) {
    intake_.discard();
    stream_.reset();
    copier_.reset();
    copied_.clear();
    review();
    const Relation& relation = unexpected.relation;
    const Route* route = find_route(unexpected.root != 0 ? unexpected.root : relation.table);
    if (route != nullptr && route->merges() && state_.mirrored.knows(*route)) {
      const bool is_explained = unexpected.root != 0 ? has_part(*route, relation.table)
                                                     : agrees_with(relation, *route, catalog_);
      if (!is_explained) state_.mirrored.invalidate(*route);
    }
    plan_copies();
  }

  /// With `cdc_only`, a table's rows are copied only in place of changes that have been missed.
  bool needs_copy(const Route& route) {
    const MirroredTables& mirrored = state_.mirrored;
    if (!copies() && !mirrored.knows(route)) {
      return state_.publication.is_ours && settings_.tables.empty();
    }
    if (!copies() && route.is_log && mirrored.follows(route, state_.publication)) return false;
    return !mirrored.shortfall(route, state_.publication, catalog_).is_none();
  }

  /// Notes what the tables that have stopped will lack.
  void set_aside_stopped() {
    MirroredTables& mirrored = state_.mirrored;
    for (const Route& route : state_.stopped) {
      const bool was_read =
          mirrored.follows(route, state_.publication) && !mirrored.resume_lsn(route);
      if (!keeps_its_place(route)) {
        mirrored.invalidate(route);
      } else if (was_read) {
        mirrored.set_resume_lsn(route, state_.position);
      }
      if (was_read) stream_.reset();
    }
  }

  void plan_copies() {
    MirroredTables& mirrored = state_.mirrored;
    mirrored.invalidate_others(all_routes());
    set_aside_stopped();
    std::vector<Route> stale;
    for (const Route& route : state_.routes) {
      if (mirrored.resume_lsn(route)) stream_.reset();
      if (needs_copy(route)) {
        stale.push_back(route);
        // Until the copy, its changes may not fit its columns.
        if (route.merges() && mirrored.shortfall(route, state_.publication, catalog_).is_whole)
          mirrored.invalidate(route);
        continue;
      }
      if (route.merges() && mirrored.has_new_columns(route))
        TableWriter(route, route.table.columns, intake_).hand_over();
      mirrored.record(route, state_.publication);
    }
    settle_tables();
    if (stale.empty()) return;
    stream_.reset();
    const auto exporter = open_session(settings_, Protocol::kReplication);
    queue_copies(stale, create_temporary_slot(*exporter));
  }

  /// The tables are described again, as they were at the starting point.
  void queue_copies(const std::vector<Route>& routes, const StartingPoint& start) {
    copier_.emplace(settings_, intake_, start.snapshot, start.lsn);
    std::map<Oid, const Route*> by_table;
    std::vector<Oid> tables;
    for (const Route& route : routes) {
      by_table[tables.emplace_back(route.table.oid)] = &route;
    }
    for (Table& table : copier_->catalog().describe(tables)) {
      Route& route = copied_.emplace_back(*by_table.at(table.oid));
      drop_unpublished_columns(table, state_.publication);
      route.table = std::move(table);
      settings_.log.info("copying {}", route.table.label());
      copier_->queue(job_for(route));
    }
  }

  CopyJob job_for(Route route) {
    Catalog& catalog = copier_->catalog();
    const Shortfall lacking = state_.mirrored.shortfall(route, state_.publication, catalog);
    if (!lacking.is_whole && !lacking.parts.empty()) {
      return {route, "WHERE " + catalog.condition_for(lacking.parts)};
    }
    // A partition that was attached after the starting point would show rows of before it.
    const std::string clauses =
        route.table.kind == 'p'
            ? fmt::format("WHERE tableoid = ANY ('{}')", oid_array(part_oids(route.table)))
            : "";
    const bool replaces = route.is_log
                              ? state_.mirrored.knows(route)
                              : route.treatment.can_replace ||
                                    std::ranges::contains(intake_.tables(), route.origin.stream);
    copier_->measure_numbers(route);
    return {route, clauses, replaces, Columns::kRenewed};
  }

  void finish_copies() {
    copier_.reset();
    for (const Route& route : std::exchange(copied_, {})) {
      state_.mirrored.record(route, state_.publication);
    }
    commit_state();
  }

  /// It must be settled before any position on a new timeline is.
  void record_history() {
    const std::string history = state_.history.to_text();
    if (intake_.position(kTimelinePosition) != history) {
      intake_.settle({{kTimelinePosition, history}});
    }
  }

  void commit_state() {
    intake_.settle({{kLsnPosition, format_lsn(*state_.position)},
                    {kServerPosition, state_.server},
                    {kTimelinePosition, state_.history.to_text()},
                    {kPublicationPosition, std::to_string(state_.publication.oid)},
                    {kTablesPosition, state_.mirrored.to_text()}});
    intake_.commit();
  }

  const Settings& settings_;
  Intake& intake_;
  std::unique_ptr<Connection> session_;
  Catalog catalog_;
  Admission admission_;
  Survey state_;
  Lsn end_;
  bool has_ended_ = false;
  Clock::time_point last_review_ = Clock::now();
  /// The table of the last Relation, if it is partitioned and merges. A partition's follows.
  Oid last_root_ = 0;
  /// The unknown tables that the catalog has been searched for.
  std::set<Oid> sought_;

  std::optional<ChangeStream> stream_;
  /// Set while the stream reads for this table alone.
  std::optional<Route> catching_up_;
  /// Set from when a copy is planned until it is settled.
  std::optional<Copier> copier_;
  std::vector<Route> copied_;
};

}  // namespace

std::unique_ptr<Subscription> subscribe_to_changes(const Settings& settings, Intake& intake,
                                                   bool once) {
  return std::make_unique<Replication>(settings, intake, once);
}

}  // namespace skippr::postgres::source

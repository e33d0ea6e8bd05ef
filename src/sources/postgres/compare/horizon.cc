#include "sources/postgres/compare/horizon.h"

#include <utility>

#include <fmt/format.h>

#include "sources/postgres/session.h"

namespace skippr::postgres::source {
namespace {

constexpr const char* kHorizonPosition = "horizon";

/// A transaction of another database writes no rows here. A standby lists no open transactions.
constexpr const char* kReadHorizon = R"(
  SELECT xid(CASE WHEN pg_is_in_recovery() THEN pg_snapshot_xmin(now) ELSE coalesce(
    (SELECT open FROM pg_snapshot_xip(now) AS open
     WHERE NOT EXISTS (SELECT FROM pg_stat_activity
                       WHERE backend_xid = xid(open) AND datname <> current_database())
     ORDER BY open LIMIT 1),
    pg_snapshot_xmax(now)) END)
  FROM pg_current_snapshot() AS now)";

class HorizonRecorder final : public Subscription {
 public:
  HorizonRecorder(std::string horizon, std::unique_ptr<Subscription> copies, Intake& intake)
      : horizon_(std::move(horizon)), copies_(std::move(copies)), intake_(intake) {}

  Flow pump(std::chrono::milliseconds patience) override {
    const Flow flow = copies_->pump(patience);
    if (flow == Flow::kEnded) intake_.settle({{kHorizonPosition, horizon_}});
    return flow;
  }

  void acknowledge() override { copies_->acknowledge(); }
  void hold_back() override { copies_->hold_back(); }
  std::optional<Lag> lag() const override { return copies_->lag(); }

 private:
  std::string horizon_;
  std::unique_ptr<Subscription> copies_;
  Intake& intake_;
};

}  // namespace

std::unique_ptr<Subscription> with_horizon(Subscribe subscribe, const Settings& settings,
                                           Intake& intake) {
  std::string horizon(open_session(settings)->execute(kReadHorizon).text(0, 0));
  return std::make_unique<HorizonRecorder>(std::move(horizon), subscribe(settings, intake), intake);
}

std::optional<std::string> written_since_last_sync(const Positions& positions) {
  const auto horizon = positions.find(kHorizonPosition);
  if (horizon == positions.end() || horizon->second.empty()) return std::nullopt;
  // A frozen row keeps its xmin, which may seem to lie ahead once the numbers have wrapped around.
  return fmt::format("age(xmin) BETWEEN 1 AND (SELECT age({}::xid))",
                     quote_literal(horizon->second));
}

}  // namespace skippr::postgres::source

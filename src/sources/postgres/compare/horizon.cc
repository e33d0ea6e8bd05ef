#include "sources/postgres/compare/horizon.h"

#include <utility>

#include <fmt/format.h>

#include "sources/postgres/ended_transactions.h"
#include "sources/postgres/session.h"

namespace skippr::postgres::source {
namespace {

constexpr const char* kHorizonPosition = "horizon";

class HorizonRecorder final : public Subscription {
 public:
  HorizonRecorder(std::string horizon, std::unique_ptr<Subscription> copies, Intake& intake)
      : horizon_(std::move(horizon)), copies_(std::move(copies)), intake_(intake) {}

  Flow pump(std::chrono::milliseconds poll_timeout) override {
    const Flow flow = copies_->pump(poll_timeout);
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
  std::string horizon = EndedTransactions::now(*open_session(settings)).to_text();
  return std::make_unique<HorizonRecorder>(std::move(horizon), subscribe(settings, intake), intake);
}

std::optional<std::string> written_since_last_sync(const Positions& positions) {
  const auto horizon = positions.find(kHorizonPosition);
  if (horizon == positions.end() || horizon->second.empty()) return std::nullopt;
  return fmt::format("NOT ({})", EndedTransactions(horizon->second).wrote_row());
}

}  // namespace skippr::postgres::source

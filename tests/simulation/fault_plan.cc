#include "simulation/fault_plan.h"

#include <algorithm>
#include <array>
#include <functional>

namespace skippr::simulation {
namespace {

constexpr std::size_t kMostFollowers = 2;
constexpr int kPercentFollowed = 75;

std::size_t count_targets(Fault fault, std::span<const Call> calls) {
  return std::ranges::count_if(calls, std::bind_front(can_strike, fault));
}

std::vector<Fault> choose_followers(std::span<const Call> calls, Dice& dice) {
  std::vector<Fault> faults;
  while (faults.size() < kMostFollowers && dice.chance(kPercentFollowed)) {
    const auto fault = static_cast<Fault>(dice.below(kFaultNames.size()));
    if (count_targets(fault, calls) > 0) faults.push_back(fault);
  }
  return faults;
}

}  // namespace

FaultPlan::FaultPlan(const Trial& trial, std::span<const Call> calls, Dice& dice)
    : ambushes_{{trial.fault, count_targets(trial.fault, calls.first(trial.call))}} {
  for (const Fault fault : trial.then.empty() ? choose_followers(calls, dice) : trial.then) {
    // At once, while the last fault is being handled; or early, since recovery may have little to
    // do; or anywhere.
    const std::size_t targets = count_targets(fault, calls);
    const std::array<std::size_t, 3> reaches = {1, targets / 4, targets};
    ambushes_.emplace_back(fault, dice.below(reaches[dice.below(reaches.size())] + 1));
  }
}

std::optional<Fault> FaultPlan::fate_of(Call call) {
  if (sprung_ == ambushes_.size()) return std::nullopt;
  Ambush& next = ambushes_[sprung_];
  if (!can_strike(next.fault, call) || next.calls_to_spare-- > 0) return std::nullopt;
  ++sprung_;
  return next.fault;
}

}  // namespace skippr::simulation

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "simulation/machine/dice.h"
#include "simulation/machine/fault.h"

namespace skippr::simulation {

/// One fault, at one call of one step. The seed decides all the rest.
struct Trial {
  std::size_t step = 0;
  std::size_t call = 0;
  Fault fault = Fault::kPowerLoss;
  std::uint64_t seed = 0;
  /// The faults that follow. If there are none, the seed chooses up to two.
  std::vector<Fault> then;
};

/// The faults of one trial. All but the first strike where the dice say, while the engine recovers
/// in the same run or a later one.
class FaultPlan {
 public:
  /// `calls` are those that the step makes with no fault.
  FaultPlan(const Trial& trial, std::span<const Call> calls, Dice& dice);

  /// What is to become of the engine's next call.
  std::optional<Fault> fate_of(Call call);

 private:
  struct Ambush {
    Fault fault;
    /// How many of the calls that it could strike are let through first.
    std::size_t calls_to_spare;
  };

  std::vector<Ambush> ambushes_;
  std::size_t sprung_ = 0;
};

}  // namespace skippr::simulation

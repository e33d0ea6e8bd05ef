#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "simulation/fault_plan.h"
#include "simulation/machine/machine.h"
#include "simulation/project.h"
#include "simulation/reader.h"
#include "simulation/scenario.h"

namespace skippr::simulation {

struct Outcome {
  std::vector<Fault> injected;
  /// Every call, fault and run, in order.
  std::vector<std::string> trace;
  /// The promise that the engine broke, if any.
  std::optional<std::string> violation;
};

/// Runs the trials of one scenario.
class Simulator {
 public:
  /// Plays the scenario with no fault, to learn each step's calls and the world that it starts in.
  /// Throws if even that goes wrong. `scenario` and `reader` must outlive it.
  Simulator(const Scenario& scenario, const std::filesystem::path& folder, Reader& reader);

  /// Every fault at every call that it can strike.
  std::vector<Trial> trials(std::uint64_t seed) const;

  /// Repeats the step under faults until it succeeds, and reads the tables after each failure. Then
  /// it cuts the power, does the next step with no fault, and reads the sinks.
  Outcome run(const Trial& trial);

 private:
  struct Rehearsal {
    World start;
    std::vector<Call> calls;
  };

  void begin(std::size_t step);
  void survive_faults(const Trial& trial, Outcome& outcome);
  /// Returns whether the command succeeded. Raises `promised` to each state that is acknowledged.
  bool attempt(std::size_t step, std::size_t& promised, Outcome& outcome);
  void go_on_after(std::size_t step, Outcome& outcome);
  /// Returns which of the step's states a reader sees, which must be `earliest` or a later one.
  std::size_t expect_state(std::size_t step, std::size_t earliest, Scope scope);
  void expect_delivered(std::size_t step);

  const Scenario& scenario_;
  Project project_;
  Machine machine_;
  Reader& reader_;
  std::vector<Rehearsal> rehearsals_;
};

}  // namespace skippr::simulation

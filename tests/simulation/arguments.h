#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "simulation/machine/fault.h"

namespace skippr::simulation {

/// Which trials to run. What is empty or unset rules none out.
struct Selection {
  std::vector<std::string> scenarios;
  std::vector<Fault> faults;
  std::vector<Fault> then;
  std::optional<std::size_t> step;
  std::optional<std::size_t> call;
  std::optional<std::size_t> sample;
  std::uint64_t seed = 1;
  std::uint64_t seeds = 1;
  bool traces = false;
};

/// Ends the program if the arguments are wrong, or ask for help.
Selection parse_arguments(int count, char** arguments);

}  // namespace skippr::simulation

#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <vector>

#include "config/config.h"
#include "simulation/scenario.h"

namespace skippr::simulation {

/// A scenario's pipeline `p`, laid out in a folder. Its config and source lie beside `disk`, which
/// has all that the engine writes.
class Project {
 public:
  /// `scenario` must outlive it.
  Project(const Scenario& scenario, std::filesystem::path folder);

  std::filesystem::path disk() const { return folder_ / "disk"; }
  const Config& config(std::size_t step) const { return configs_[step]; }

  /// Puts the step's files in the source's folder.
  void prepare(std::size_t step) const;

  /// Runs the step's command once, and throws if any part of it fails. `on_acknowledged` is told
  /// which of the step's states a sender has been promised.
  void run(std::size_t step, const std::function<void(std::size_t)>& on_acknowledged) const;

 private:
  const Scenario& scenario_;
  std::filesystem::path folder_;
  std::vector<Config> configs_;
};

}  // namespace skippr::simulation

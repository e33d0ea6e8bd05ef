#include "simulation/arguments.h"

#include <algorithm>
#include <cstdlib>

#include <CLI/CLI.hpp>

#include "simulation/scenario.h"

namespace skippr::simulation {
namespace {

std::vector<Fault> faults_named(const std::vector<std::string>& names) {
  std::vector<Fault> faults;
  faults.reserve(names.size());
  for (const std::string& name : names) {
    const auto* found = std::find(kFaultNames.begin(), kFaultNames.end(), name);
    faults.push_back(static_cast<Fault>(found - kFaultNames.begin()));
  }
  return faults;
}

}  // namespace

Selection parse_arguments(int count, char** arguments) {
  std::vector<std::string> scenarios;
  for (const Scenario& scenario : all_scenarios()) scenarios.push_back(scenario.name);
  const CLI::IsMember is_fault(std::vector<std::string>(kFaultNames.begin(), kFaultNames.end()));

  Selection wanted;
  std::vector<std::string> first;
  std::vector<std::string> then;
  CLI::App app("Tries every fault at every call that the engine makes.", "./dev simulate");
  app.add_option("--scenario", wanted.scenarios, "Only these")->check(CLI::IsMember(scenarios));
  app.add_option("--fault", first, "Only these as the first fault")->check(is_fault);
  app.add_option("--then", then, "These faults follow, not the seed's")->check(is_fault);
  app.add_option("--step", wanted.step, "Only this step of a scenario, from 0");
  app.add_option("--call", wanted.call, "Only this call of a step, from 0");
  app.add_option("--sample", wanted.sample, "Only so many calls for each scenario, fault and seed");
  app.add_option("--seed", wanted.seed, "The first seed")->capture_default_str();
  app.add_option("--seeds", wanted.seeds, "How many seeds to try")->capture_default_str();
  app.add_flag("--trace", wanted.traces, "Print every call and fault");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));
  }
  wanted.faults = faults_named(first);
  wanted.then = faults_named(then);
  return wanted;
}

}  // namespace skippr::simulation

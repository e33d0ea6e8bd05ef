// The program behind `./dev simulate`.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "simulation/arguments.h"
#include "simulation/simulator.h"
#include "testing/temp_folder.h"

namespace skippr::simulation {
namespace {

constexpr int kMostFailures = 3;

/// At most so many for each kind of fault, so that the rare kinds are not crowded out.
std::vector<Trial> sample(std::vector<Trial> trials, std::size_t most, std::uint64_t seed) {
  Dice dice(seed);
  for (std::size_t left = trials.size(); left > 1; --left) {
    std::swap(trials[left - 1], trials[dice.below(left)]);
  }
  std::map<Fault, std::size_t> taken;
  std::erase_if(trials, [&](const Trial& trial) { return ++taken[trial.fault] > most; });
  return trials;
}

std::string command_for(const Scenario& scenario, const Trial& trial) {
  std::string command =
      fmt::format("./dev simulate --trace --seed {} --scenario {} --step {} --call {} --fault {}",
                  trial.seed, scenario.name, trial.step, trial.call, name_of(trial.fault));
  for (const Fault fault : trial.then) command += fmt::format(" --then {}", name_of(fault));
  return command;
}

/// Of the trial under way.
std::string current_command;

void report_crash(int signal) {
  std::fprintf(stderr, "FAILED by crashing\n  %s\n", current_command.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Campaign {
 public:
  explicit Campaign(const Selection& wanted) : wanted_(wanted) {}

  void run(const Scenario& scenario) {
    Simulator simulator(scenario, std::filesystem::canonical(folder_.path()), reader_);
    std::size_t count = 0;
    int failures = 0;
    for (const Trial& trial : chosen_trials(simulator)) {
      ++count;
      if (!passes(simulator, scenario, trial) && ++failures == kMostFailures) break;
    }
    fmt::println("{:20}{:7} trials, {} failed", scenario.name, count, failures);
    std::fflush(stdout);
    trials_ += count;
    failures_ += failures;
  }

  /// Prints the totals, and returns the exit status.
  int finish() const {
    std::size_t total = 0;
    fmt::println("");
    for (const auto& [fault, count] : injected_) {
      fmt::println("{:20}{:7}", name_of(fault), count);
      total += count;
    }
    fmt::println("{:20}{:7} in {} trials, of which {} failed", "faults", total, trials_, failures_);
    return trials_ > 0 && failures_ == 0 ? 0 : 1;
  }

 private:
  std::vector<Trial> chosen_trials(const Simulator& simulator) const {
    std::vector<Trial> chosen;
    for (std::uint64_t seed = wanted_.seed; seed < wanted_.seed + wanted_.seeds; ++seed) {
      std::vector<Trial> trials = simulator.trials(seed);
      std::erase_if(trials, [&](const Trial& trial) {
        return wanted_.step.value_or(trial.step) != trial.step ||
               wanted_.call.value_or(trial.call) != trial.call ||
               !(wanted_.faults.empty() || std::ranges::contains(wanted_.faults, trial.fault));
      });
      chosen.append_range(wanted_.sample ? sample(trials, *wanted_.sample, seed) : trials);
    }
    for (Trial& trial : chosen) trial.then = wanted_.then;
    return chosen;
  }

  bool passes(Simulator& simulator, const Scenario& scenario, const Trial& trial) {
    current_command = command_for(scenario, trial);
    const Outcome outcome = simulator.run(trial);
    for (const Fault fault : outcome.injected) ++injected_[fault];
    if (wanted_.traces) fmt::println("{}", fmt::join(outcome.trace, "\n"));
    if (!outcome.violation) return true;
    fmt::println("FAILED with seed {}: {}\n  {}", trial.seed, *outcome.violation, current_command);
    return false;
  }

  const Selection& wanted_;
  testing::TempFolder folder_;
  Reader reader_;
  std::map<Fault, std::size_t> injected_;
  std::size_t trials_ = 0;
  int failures_ = 0;
};

}  // namespace
}  // namespace skippr::simulation

int main(int count, char** arguments) try {
  using skippr::simulation::Campaign;
  const auto wanted = skippr::simulation::parse_arguments(count, arguments);
  // The model does the syncing, so a real disk would only be slower.
  if (::access("/dev/shm", W_OK) == 0) ::setenv("TMPDIR", "/dev/shm", /*replace=*/1);
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, skippr::simulation::report_crash);
  Campaign campaign(wanted);
  for (const auto& scenario : skippr::simulation::all_scenarios()) {
    if (wanted.scenarios.empty() || std::ranges::contains(wanted.scenarios, scenario.name)) {
      campaign.run(scenario);
    }
  }
  return campaign.finish();
} catch (const std::exception& error) {
  fmt::println("FAILED with no fault: {}", error.what());
  return 1;
}

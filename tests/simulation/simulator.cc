#include "simulation/simulator.h"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/error.h"
#include "engine/inspect/verify.h"
#include "engine/session.h"
#include "simulation/seams/sqlite_vfs.h"

namespace skippr::simulation {
namespace {

constexpr std::int64_t kDayMs = 86'400'000;

template <typename... Arguments>
[[noreturn]] void violate(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Any other kind would send the user to mend a config or to restore a backup.
bool may_pass(const Error& error) {
  return error.kind() == ErrorKind::kRetryable || error.kind() == ErrorKind::kOutcomeUnknown;
}

}  // namespace

Simulator::Simulator(const Scenario& scenario, const std::filesystem::path& folder, Reader& reader)
    : scenario_(scenario), project_(scenario, folder), machine_(project_.disk()), reader_(reader) {
  register_sqlite_vfs();
  for (std::size_t step = 0; step < scenario.steps.size(); ++step) {
    Rehearsal& rehearsal = rehearsals_.emplace_back(machine_.world);
    machine_.restore(rehearsal.start);
    begin(step);
    machine_.adversary = [&](Call call, std::string_view /*subject*/) {
      rehearsal.calls.push_back(call);
      return std::nullopt;
    };
    project_.run(step, [](std::size_t /*state*/) {});
    machine_.adversary = nullptr;
    expect_delivered(step);
  }
}

std::vector<Trial> Simulator::trials(std::uint64_t seed) const {
  std::vector<Trial> all;
  for (std::size_t step = 0; step + 1 < rehearsals_.size(); ++step) {
    if (!scenario_.steps[step].gets_faults) continue;
    const std::vector<Call>& calls = rehearsals_[step].calls;
    for (std::size_t call = 0; call < calls.size(); ++call) {
      for (std::size_t kind = 0; kind < kFaultNames.size(); ++kind) {
        const auto fault = static_cast<Fault>(kind);
        if (can_strike(fault, calls[call])) all.emplace_back(step, call, fault, seed);
      }
    }
  }
  return all;
}

Outcome Simulator::run(const Trial& trial) {
  machine_.dice = Dice(Checksum::of(fmt::format("{} {} {} {} {}", scenario_.name, trial.step,
                                                trial.call, name_of(trial.fault), trial.seed)));
  machine_.restore(rehearsals_.at(trial.step).start);
  Outcome outcome;
  try {
    survive_faults(trial, outcome);
    go_on_after(trial.step, outcome);
  } catch (const std::exception& error) {
    outcome.violation = error.what();
  }
  machine_.adversary = nullptr;
  return outcome;
}

void Simulator::begin(std::size_t step) {
  project_.prepare(step);
  machine_.world.now_ms += scenario_.steps[step].days_later * kDayMs;
  machine_.entropy = Dice(step);
}

void Simulator::survive_faults(const Trial& trial, Outcome& outcome) {
  FaultPlan plan(trial, rehearsals_[trial.step].calls, machine_.dice);
  const Adversary adversary = [&](Call call, std::string_view subject) {
    const std::optional<Fault> fault = plan.fate_of(call);
    outcome.trace.push_back(fmt::format("  {} {}", name_of(call), subject));
    if (fault) {
      outcome.trace.back() += fmt::format("  <-- {}", name_of(*fault));
      outcome.injected.push_back(*fault);
    }
    return fault;
  };

  begin(trial.step);
  std::size_t promised = 0;
  std::size_t seen = 0;
  while (true) {
    machine_.adversary = adversary;
    const bool succeeded = attempt(trial.step, promised, outcome);
    machine_.adversary = nullptr;
    if (outcome.injected.empty()) violate("the step did not make the calls that it made before");
    if (const auto path = machine_.world.storage.find_difference()) {
      violate("{} was changed by other means than Disk or SQLite", *path);
    }
    // Only a power loss may take back what a reader has seen, and nothing what was promised.
    if (machine_.restart()) seen = 0;
    if (succeeded) return;

    // To open the journal tidies and syncs it, which must not always spare the next run the
    // trouble.
    const bool leaves_no_trace = machine_.dice.chance(75);
    World unread = machine_.world;
    const std::size_t state = expect_state(trial.step, std::max(promised, seen), Scope::kCommitted);
    if (leaves_no_trace) {
      machine_.restore(std::move(unread));
    } else {
      seen = state;
    }
    outcome.trace.push_back(fmt::format("a reader sees state {}", state));
  }
}

bool Simulator::attempt(std::size_t step, std::size_t& promised, Outcome& outcome) {
  const std::size_t earlier_faults = outcome.injected.size();
  try {
    project_.run(step, [&](std::size_t state) {
      if (!machine_.is_dead()) promised = std::max(promised, state);
    });
    outcome.trace.emplace_back("the run ends");
    return !machine_.is_dead();
  } catch (const Error& error) {
    outcome.trace.push_back("the run fails: " + error.message());
    if (outcome.injected.size() == earlier_faults) {
      violate("a run with no fault failed: {}", error.what());
    }
    if (!machine_.is_dead() && !may_pass(error)) {
      violate("a passing fault was reported as a lasting one: {}", error.what());
    }
    return false;
  }
}

void Simulator::go_on_after(std::size_t step, Outcome& outcome) {
  const bool loses_power_first = machine_.dice.chance(75);
  if (loses_power_first) {
    outcome.trace.emplace_back("the power fails");
    machine_.lose_power();
    expect_delivered(step);
  }
  outcome.trace.emplace_back("the next step runs");
  begin(step + 1);
  project_.run(step + 1, [](std::size_t /*state*/) {});
  if (!loses_power_first) {
    outcome.trace.emplace_back("the power fails");
    machine_.lose_power();
  }
  expect_delivered(step + 1);
  const Verification verification = Session(project_.config(step + 1), "p").verify();
  if (!verification.ok()) violate("verify finds fault: {}", verification.discrepancies[0].message);
}

std::size_t Simulator::expect_state(std::size_t step, std::size_t earliest, Scope scope) {
  const std::vector<Contents>& states = scenario_.steps[step].states;
  const Contents seen = reader_.read(project_.config(step), scope);
  const auto match = std::find(states.begin() + earliest, states.end(), seen);
  if (match != states.end()) return match - states.begin();
  std::string allowed;
  for (const Contents& state : std::span(states).subspan(earliest)) {
    allowed += "\n  allowed: " + describe(state);
  }
  violate("rows are lost, doubled or wrong\n     seen: {}{}", describe(seen), allowed);
}

void Simulator::expect_delivered(std::size_t step) {
  expect_state(step, scenario_.steps[step].states.size() - 1, Scope::kDelivered);
}

}  // namespace skippr::simulation

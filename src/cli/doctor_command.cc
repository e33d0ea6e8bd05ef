#include "cli/doctor_command.h"

#include <algorithm>
#include <optional>

#include <nlohmann/json.hpp>

namespace skippr::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A config that does not load has checks but no pipeline.
struct Findings {
  std::optional<std::string> pipeline;
  std::vector<Check> checks;
};

std::vector<Findings> examine(Invocation& invocation) {
  std::vector<Session> sessions;
  try {
    sessions = invocation.sessions();
  } catch (const Error& error) {
    return {Findings{std::nullopt, {Check::failed("config", error)}}};
  }
  const std::stop_token stop = invocation.interrupts.arm();
  std::vector<Findings> all;
  all.reserve(sessions.size());
  for (const Session& session : sessions)
    all.emplace_back(session.pipeline(), session.doctor(stop));
  return all;
}

std::string as_json(const std::vector<Findings>& all, bool ok) {
  Json list = Json::array();
  for (const auto& [pipeline, checks] : all) {
    for (const Check& check : checks) {
      list.push_back({{"pipeline", pipeline ? Json(*pipeline) : Json()},
                      {"name", check.name},
                      {"ok", check.ok()},
                      {"severity", to_string(check.severity)},
                      {"message", check.message},
                      {"hint", check.hint}});
    }
  }
  return Json{{"ok", ok}, {"checks", list}}.dump() + '\n';
}

std::string as_text(const std::vector<Findings>& all) {
  std::string text;
  for (const auto& [pipeline, checks] : all) {
    if (pipeline) text += *pipeline + '\n';
    for (const Check& check : checks) {
      const auto label = check.severity == Severity::kInfo ? "ok" : to_string(check.severity);
      text += fmt::format("  {:8} {}: {}\n", label, check.name, check.message);
      if (!check.hint.empty()) text += fmt::format("  {:8} hint: {}\n", "", check.hint);
    }
  }
  return text;
}

}  // namespace

bool run_doctor(Invocation& invocation, OutputMode mode) {
  const std::vector<Findings> all = examine(invocation);
  const bool ok = std::ranges::all_of(all, all_ok, &Findings::checks);
  write_output(mode == OutputMode::kJson ? as_json(all, ok) : as_text(all));
  return ok;
}

}  // namespace skippr::cli

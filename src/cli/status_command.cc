#include "cli/status_command.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/time.h"
#include "cli/durations.h"
#include "engine/inspect/status.h"

namespace skippr::cli {
namespace {

using Json = nlohmann::ordered_json;

const char* state_of(const PipelineStatus& status) {
  if (status.is_disabled) return "disabled";
  if (status.current_run() != nullptr || status.lease_holder) return "running";
  const bool has_failed =
      !status.runs.empty() && status.runs.front().outcome == RunOutcome::kFailed;
  return has_failed ? "failed" : "idle";
}

std::optional<Lag> lag_of(const PipelineStatus& status) {
  const RunRecord* run = status.current_run();
  return run != nullptr ? run->progress.lag : std::nullopt;
}

Json describe(const PipelineStatus& status) {
  Json json;
  json["pipeline"] = status.name;
  json["state"] = state_of(status);
  json["backlog"] = {{"rows", status.backlog.rows},
                     {"bytes", status.backlog.bytes},
                     {"age_ms", status.backlog.age_ms}};
  const std::optional<Lag> lag = lag_of(status);
  json["lag"] = lag ? Json(lag->amount) : Json();
  json["lag_unit"] = lag ? Json(lag->unit) : Json();
  json["last_error"] = nullptr;
  if (const auto error = status.last_error()) {
    json["last_error"] = {
        {"error", error->message}, {"hint", error->hint}, {"at_ms", error->at_ms}};
  }
  json["runs"] = Json::array();
  for (const RunRecord& run : status.runs) json["runs"].push_back(Json::parse(to_json(run)));
  return json;
}

std::string moment(std::int64_t millis) { return format_timestamp(millis / 1000, 1) + 'Z'; }

std::string length_of(std::int64_t millis) {
  return duration_text(static_cast<double>(millis) / 1000);
}

std::string summarise(const RunRecord& run) {
  const Progress& progress = run.progress;
  const RecordCounts& durable = progress.durable;
  std::string text = run.has_counts ? "loaded " + counted(durable.committed, "row")
                                    : "read " + counted(progress.records, "record");
  if (progress.bytes_done < progress.bytes_total) {
    text += fmt::format(" ({} of {})", human_bytes(progress.bytes_done),
                        human_bytes(progress.bytes_total));
  }
  if (run.ended_at_ms) text += " in " + length_of(*run.ended_at_ms - run.started_at_ms);
  const std::int64_t set_aside = durable.deadlettered + run.rejected;
  if (set_aside > 0) text += "; " + counted(set_aside, "deadletter");
  if (durable.filtered > 0) text += "; " + with_commas(durable.filtered) + " filtered";
  if (run.has_counts && progress.records > durable.read) {
    text += "; " + counted(progress.records - durable.read, "record") + " read but not committed";
  }
  if (run.errors > 0) text += "; " + counted(run.errors, "error");
  return text;
}

std::string summarise_backlog(const PipelineStatus& status) {
  const SinkBacklog& backlog = status.backlog;
  if (backlog.bytes == 0)
    return status.has_sink ? "none" : "none: with no sink, the WAL keeps rows";
  return fmt::format("{} ({}), waiting for {}", counted(backlog.rows, "row"),
                     human_bytes(backlog.bytes), length_of(backlog.age_ms));
}

std::string as_text(const PipelineStatus& status) {
  std::string text = fmt::format("{}: {}", printable(status.name), state_of(status));
  if (status.lease_holder) {
    text += fmt::format(" ({})", printable(*status.lease_holder));
  } else if (const RunRecord* run = status.current_run()) {
    text += fmt::format(" (process {})", run->pid);
  }
  text += '\n';
  const auto add = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:11} {}\n", label, printable(value));
  };
  add("backlog", summarise_backlog(status));
  if (const auto lag = lag_of(status)) add("lag", with_commas(lag->amount) + ' ' + lag->unit);
  if (const auto error = status.last_error()) {
    add("last error", moment(error->at_ms) + "  " + error->message);
    if (!error->hint.empty()) add("", "hint: " + error->hint);
  }
  std::string_view label = "runs";
  if (status.runs.empty()) add(label, status.commits == 0 ? "none yet" : "none on this host");
  for (const RunRecord& run : status.runs) {
    add(std::exchange(label, ""), fmt::format("{}  {:11}  {}: {}", moment(run.started_at_ms),
                                              name_of(run.outcome), run.command, summarise(run)));
  }
  return text;
}

}  // namespace

bool show_status(Invocation& invocation, bool as_json) {
  const Config config = invocation.load_config();
  Json pipelines = Json::array();
  bool all_read = true;
  for (const Session& session : invocation.sessions()) {
    try {
      const PipelineStatus status = read_status(config, session.pipeline());
      as_json ? pipelines.push_back(describe(status)) : write_output(as_text(status));
    } catch (const Error& error) {
      invocation.console.print(error.at(session.pipeline()));
      all_read = false;
    }
  }
  if (as_json) {
    write_output(Json{{"pipelines", pipelines}}.dump(-1, ' ', /*ensure_ascii=*/true) + '\n');
  }
  return all_read;
}

}  // namespace skippr::cli

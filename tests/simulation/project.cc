#include "simulation/project.h"

#include <array>
#include <fstream>
#include <utility>

#include <fmt/format.h>
#include <zlib.h>

#include "engine/registry.h"
#include "engine/run.h"
#include "engine/statements/alterer.h"
#include "engine/stream/stream_run.h"
#include "io/thread_pool.h"
#include "simulation/sender.h"
#include "sql/statement.h"

namespace skippr::simulation {
namespace {

namespace fs = std::filesystem;

/// No threshold is left to the time, which would keep a trial from repeating.
constexpr const char* kConfig = R"(
skippr: {{threads: 1, memory_limit: {memory_limit}}}
data_sources:
  in: {{File: {{path: in, namespace: t{source}}}}}
data_sinks:
  sqlite_lake: {{SkipprLake: {{warehouse: "file://{disk}/lake", catalog_table: catalog}}}}
  folder_lake: {{Duckdb: {{warehouse: "file://{disk}/lake"}}}}
  files: {{File: {{output_dir: disk/out}}}}
deadletter_sinks:
  bad: {{File: {{output_dir: disk/bad}}}}
pipelines:
  p:
    data_source: in
    deadletter_sink: bad
    data_dir: disk/state
    min_free_bytes: 0
    buffer_threshold_seconds: 86400
)";

std::string config_text(Target target, const Step& step, const fs::path& disk) {
  constexpr std::array kSinks = {"", "sqlite_lake", "folder_lake", "files"};
  auto settings = step.settings;
  if (target != Target::kNoSink) settings["data_sink"] = kSinks.at(std::to_underlying(target));
  if (step.action != Step::Action::kServe) settings.try_emplace("buffer_threshold_bytes", "1");
  const auto limit = settings.extract("memory_limit");
  std::string text = fmt::format(
      fmt::runtime(kConfig), fmt::arg("disk", disk.native()),
      fmt::arg("source",
               step.follows_files ? ", on_file_change: replace, on_file_delete: remove" : ""),
      fmt::arg("memory_limit", limit ? limit.mapped() : "256MiB"));
  for (const auto& [key, value] : settings) text += fmt::format("    {}: {}\n", key, value);
  return text;
}

void write_source_file(const fs::path& file, const std::string& text) {
  gzFile output = ::gzopen(file.c_str(), file.extension() == ".gz" ? "w" : "wT");
  ::gzputs(output, text.c_str());
  ::gzclose(output);
}

/// Stops at the first failure, where a real service would pause and start again.
void serve(const Config& config, const Step& step, const Acknowledgement& on_acknowledged) {
  std::stop_source stop;
  const auto acknowledge = [&](std::size_t count) {
    if (count > step.sent_before) on_acknowledged(count - step.sent_before);
    if (count == step.messages.size()) stop.request_stop();
  };
  const Pipeline pipeline(config, "p", {}, make_sender(step.messages, acknowledge));
  const auto fail = [](const Error& error) { throw Error(error); };
  const RunHooks hooks{.stop = stop.get_token(), .on_failure = fail};
  WritingRun run(pipeline, hooks, WritingRun::Mode::kContinuous);
  const auto load = [&] {
    if (const auto failure = load_stream(run, Refresh())) fail(*failure);
  };
  run.complete(load).throw_if_failed();
}

/// A user looks before repeating such a statement, since it may have taken effect.
void alter(const Pipeline& pipeline, const Step& step) {
  Wal wal(pipeline.folder, {});
  ThreadPool pool(1);
  settle_alteration(pipeline, wal, &pool);
  if (wal.state().revision == step.alterations) return;
  const sql::Statement statement = sql::parse_statements(step.statement).at(0);
  alter_table(pipeline, wal, pool, "t", std::get<sql::AlterTable>(statement).edit);
}

}  // namespace

Project::Project(const Scenario& scenario, fs::path folder)
    : scenario_(scenario), folder_(std::move(folder)) {
  for (const Step& step : scenario.steps) {
    std::ofstream(folder_ / "skippr.yml") << config_text(scenario.target, step, disk());
    configs_.push_back(Config::load(folder_ / "skippr.yml", connector_specs()));
  }
}

void Project::prepare(std::size_t step) const {
  fs::remove_all(folder_ / "in");
  fs::create_directory(folder_ / "in");
  for (const auto& [name, records] : scenario_.steps[step].files) {
    write_source_file(folder_ / "in" / name, to_json_lines(records));
  }
}

void Project::run(std::size_t step, const Acknowledgement& on_acknowledged) const {
  const Step& command = scenario_.steps[step];
  if (command.action == Step::Action::kServe) return serve(config(step), command, on_acknowledged);
  const Pipeline pipeline(config(step), "p", {});
  if (command.action == Step::Action::kAlter) return alter(pipeline, command);
  const bool syncs = command.action == Step::Action::kSync;
  (syncs ? sync_once(pipeline, {}, Refresh()) : replay(pipeline, {})).throw_if_failed();
}

}  // namespace skippr::simulation

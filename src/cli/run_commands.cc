#include "cli/run_commands.h"

#include <algorithm>
#include <functional>
#include <future>
#include <vector>

#include <unistd.h>

#include "cli/metrics_server.h"

namespace skippr::cli {
namespace {

using Action = std::function<void(const Session&, const RunHooks&, Reporter&)>;

/// Standard output belongs to the rows, if any sink prints them.
OutputMode beside_rows(OutputMode mode, std::span<const Session> sessions) {
  const bool gives_way =
      mode == OutputMode::kJson && std::ranges::any_of(sessions, &Session::prints);
  return gives_way ? OutputMode::kJsonOnConsole : mode;
}

bool run_pipeline(const Session& session, Invocation& invocation, OutputMode mode,
                  std::string_view name, const Action& action, const std::stop_token& stop) {
  const bool with_bar = mode == OutputMode::kProgress && terminal_width(STDERR_FILENO) > 0;
  const auto reporter =
      mode == OutputMode::kJson || mode == OutputMode::kJsonOnConsole
          ? make_json_reporter(session.pipeline(),
                               mode == OutputMode::kJson ? nullptr : &invocation.console)
          : make_text_reporter(session.pipeline(), invocation.console, with_bar);
  const auto tell = [&](const Error& error) {
    reporter->failed(error);
    invocation.console.print(error);
  };
  const RunHooks hooks{
      .stop = stop,
      .on_progress = std::bind_front(&Reporter::progressed, reporter.get()),
      .on_failure = [&](const Error& error) { tell(error.at(session.pipeline())); },
      .on_schema_change = std::bind_front(&Reporter::schema_changed, reporter.get())};
  reporter->started(name);
  try {
    action(session, hooks, *reporter);
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) {
      reporter->failed(error);
      throw;
    }
    tell(error);
    return false;
  }
}

bool for_each_pipeline(Invocation& invocation, OutputMode mode, std::string_view name,
                       const Action& action) {
  const std::stop_token stop = invocation.interrupts.arm();
  const std::vector<Session> sessions = invocation.sessions();
  if (name == "sync") mode = beside_rows(mode, sessions);
  bool all_well = true;
  for (const Session& session : sessions) {
    all_well &= run_pipeline(session, invocation, mode, name, action, stop);
  }
  return all_well;
}

bool sync_all_at_once(Invocation& invocation, OutputMode mode, const Action& action) {
  const std::stop_token stop = invocation.interrupts.arm();
  const std::vector<Session> sessions = invocation.sessions();
  // A bar needs an end.
  mode = mode == OutputMode::kProgress ? OutputMode::kText : beside_rows(mode, sessions);
  MetricsServer metrics(invocation.load_config(), sessions, invocation.console);
  std::vector<std::future<bool>> runs;
  runs.reserve(sessions.size());
  for (const Session& session : sessions) {
    runs.push_back(std::async(std::launch::async, [&] {
      const bool went_well = run_pipeline(session, invocation, mode, "sync", action, stop);
      if (!went_well) metrics.note_failed(session.pipeline());
      return went_well;
    }));
  }
  bool all_well = true;
  for (std::future<bool>& run : runs) all_well &= run.get();
  return all_well;
}

Action reporting(const std::function<SyncReport(const Session&, const RunHooks&)>& run) {
  return [run](const Session& session, const RunHooks& hooks, Reporter& reporter) {
    const SyncReport report = run(session, hooks);
    const bool did_anything = report.counts.read > 0 || report.changes.removed > 0 ||
                              report.delivered > 0 || report.rejected > 0 || report.pending > 0;
    if (did_anything || report.failures.empty()) reporter.synced(report);
    report.throw_if_failed();
  };
}

}  // namespace

bool run_discover(Invocation& invocation, OutputMode mode) {
  return for_each_pipeline(invocation, mode, "discover",
                           [](const Session& session, const RunHooks& hooks, Reporter& reporter) {
                             const Discovery found = session.preview(hooks);
                             reporter.discovered(found.tables);
                             throw_failures(found.failures);
                           });
}

bool run_sync(Invocation& invocation, OutputMode mode, bool once, const Refresh& refresh) {
  if (refresh.is_full) {
    const auto run = [&](const Session& session, const RunHooks& hooks) {
      return session.full_refresh(refresh.tables, refresh.force, hooks);
    };
    return for_each_pipeline(invocation, mode, "sync", reporting(run));
  }
  if (!once) return sync_all_at_once(invocation, mode, reporting(&Session::sync));
  return for_each_pipeline(invocation, mode, "sync", reporting(&Session::sync_once));
}

bool run_replay(Invocation& invocation, OutputMode mode) {
  return for_each_pipeline(invocation, mode, "sync", reporting(&Session::replay));
}

}  // namespace skippr::cli

#include "cli/run_commands.h"

#include <algorithm>
#include <functional>
#include <vector>

#include <unistd.h>

namespace skippr::cli {
namespace {

using Action = std::function<void(const Session&, const RunHooks&, Reporter&)>;

bool for_each_pipeline(Invocation& invocation, OutputMode mode, std::string_view name,
                       const Action& action) {
  const bool with_bar = mode == OutputMode::kProgress && terminal_width(STDERR_FILENO) > 0;
  const std::stop_token stop = invocation.interrupts.arm();
  bool all_well = true;
  const std::vector<Session> sessions = invocation.sessions();
  const bool rows_on_stdout = name == "sync" && std::ranges::any_of(sessions, &Session::prints);
  for (const Session& session : sessions) {
    const auto reporter =
        mode == OutputMode::kJson
            ? make_json_reporter(session.pipeline(), rows_on_stdout ? &invocation.console : nullptr)
            : make_text_reporter(session.pipeline(), invocation.console, with_bar);
    const RunHooks hooks{stop, std::bind_front(&Reporter::progressed, reporter.get()),
                         std::bind_front(&Reporter::schema_changed, reporter.get())};
    reporter->started(name);
    try {
      action(session, hooks, *reporter);
    } catch (const Error& error) {
      reporter->failed(error);
      if (error.kind() == ErrorKind::kInterrupted) throw;
      invocation.console.print(error);
      all_well = false;
    }
  }
  return all_well;
}

Action reporting(SyncReport (Session::*run)(const RunHooks&) const) {
  return [run](const Session& session, const RunHooks& hooks, Reporter& reporter) {
    const SyncReport report = (session.*run)(hooks);
    const bool did_anything =
        report.counts.read > 0 || report.delivered > 0 || report.rejected > 0 || report.pending > 0;
    if (did_anything || report.failures.empty()) reporter.synced(report);
    report.throw_if_failed();
  };
}

}  // namespace

bool run_discover(Invocation& invocation, OutputMode mode) {
  return for_each_pipeline(invocation, mode, "discover",
                           [](const Session& session, const RunHooks& hooks, Reporter& reporter) {
                             reporter.discovered(session.discover(hooks));
                           });
}

bool run_sync(Invocation& invocation, OutputMode mode, bool once, Refresh refresh) {
  if (refresh == Refresh::kFull) {
    return for_each_pipeline(invocation, mode, "sync", reporting(&Session::full_refresh));
  }
  if (!once) {
    throw Error(ErrorKind::kConfig, "this release has no continuous sync",
                "Run `skipprd sync --once`, from cron or a scheduler if it is to repeat.");
  }
  return for_each_pipeline(invocation, mode, "sync", reporting(&Session::sync_once));
}

bool run_replay(Invocation& invocation, OutputMode mode) {
  return for_each_pipeline(invocation, mode, "sync", reporting(&Session::replay));
}

}  // namespace skippr::cli

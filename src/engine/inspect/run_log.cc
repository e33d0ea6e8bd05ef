#include "engine/inspect/run_log.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <ranges>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include "base/sleep.h"
#include "base/text.h"
#include "base/time.h"
#include "io/descriptor.h"
#include "io/disk.h"
#include "wal/locks.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 5> kOutcomeNames = {"running", "succeeded", "failed",
                                                           "interrupted", "killed"};
constexpr std::size_t kKeptRuns = 10;
constexpr std::size_t kLongestMessage = 2000;
/// A run that is over by then writes only once.
constexpr std::chrono::milliseconds kFirstSave{100};
constexpr std::chrono::milliseconds kSaveInterval{1000};

/// A file for each run, so that runs that compete for the lease never write the same one. A run's
/// id is its start in microseconds, and it locks that byte of the lock file for as long as it
/// lives.
struct RunFolder {
  explicit RunFolder(const WalFolder& state) : path(state.root() / "runs") {}

  fs::path lock_file() const { return path / "lock"; }
  fs::path record(std::int64_t id) const { return path / fmt::format("{}.json", id); }
  fs::path draft(std::int64_t id) const { return path / fmt::format("{}.tmp", id); }
  bool is_alive(std::int64_t id) const { return Pin::is_held(lock_file(), id); }

  std::set<std::int64_t, std::greater<>> ids() const {
    std::set<std::int64_t, std::greater<>> found;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, absent)) {
      const std::string name = entry.path().filename();
      std::int64_t id = 0;
      std::from_chars(name.data(), name.data() + name.size(), id);
      if (id > 0) found.insert(id);
    }
    return found;
  }

  fs::path path;
};

/// Nothing if it is damaged, as a power cut may leave it.
std::optional<RunRecord> parse_record(const std::string& text) try {
  const Json json = Json::parse(text);
  const auto number = [&](const char* key) { return json.at(key).get<std::int64_t>(); };
  const auto outcome = std::ranges::find(kOutcomeNames, json.at("outcome").get<std::string>());
  if (outcome == kOutcomeNames.end()) return std::nullopt;

  RunRecord run;
  run.command = json.at("command").get<std::string>();
  run.pid = number("pid");
  run.started_at_ms = number("started_at_ms");
  if (json.contains("ended_at_ms")) run.ended_at_ms = number("ended_at_ms");
  run.outcome = static_cast<RunOutcome>(outcome - kOutcomeNames.begin());
  run.progress = {number("bytes_done"), number("bytes_total"), number("read")};
  if (json.contains("lag")) {
    run.progress.lag = Lag{number("lag"), json.at("lag_unit").get<std::string>()};
  }
  run.has_counts = json.contains("total_rows");
  if (run.has_counts) {
    RecordCounts& counts = run.progress.durable;
    counts = {0, number("total_rows"), number("deadlettered"), number("filtered")};
    counts.read = counts.committed + counts.deadlettered + counts.filtered;
  }
  if (json.contains("delivered")) {
    run.delivered = number("delivered");
    run.rejected = number("rejected");
  }
  run.errors = number("errors");
  if (json.contains("error")) {
    run.last_error = RunError{number("error_at_ms"), json.at("error").get<std::string>(),
                              json.at("hint").get<std::string>()};
  }
  return run;
} catch (const Json::exception&) {
  return std::nullopt;
}

/// The run's thread only notes things in memory. Another one saves them, and lives only while there
/// is something to save.
class Recorder {
 public:
  Recorder(const WalFolder& state, std::string command, const Logger& log)
      : folder_(state),
        log_(log),
        run_{.command = std::move(command), .pid = ::getpid(), .started_at_ms = id_ / 1000} {
    const std::scoped_lock lock(mutex_);
    save_after(kFirstSave);
  }

  void note_progress(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    run_.progress = progress;
    save_after(kSaveInterval);
  }

  void note_error(const Error& error) {
    const auto bounded = [](const std::string& text) {
      return escape_invalid_utf8(std::string_view(text).substr(0, kLongestMessage));
    };
    const std::scoped_lock lock(mutex_);
    ++run_.errors;
    run_.last_error = RunError{now_millis(), bounded(error.message()), bounded(error.hint())};
    run_.progress.lag.reset();  // A source that is down cannot tell.
    save_after(kSaveInterval);
  }

  /// `report` is null if the run threw.
  void finish(RunOutcome outcome, const SyncReport* report = nullptr) {
    saver_ = {};
    run_.outcome = outcome;
    run_.ended_at_ms = now_millis();
    run_.progress.lag.reset();
    if (report != nullptr) {
      run_.progress.records = report->counts.read;
      run_.progress.durable = report->counts;
      run_.delivered = report->delivered;
      run_.rejected = report->rejected;
    }
    save();
  }

 private:
  /// The caller holds the mutex.
  void save_after(std::chrono::milliseconds first_wait) try {
    has_news_ = true;
    if (is_saving_) return;
    saver_ = std::jthread([this, first_wait](const std::stop_token& over) {
      for (auto wait = first_wait; sleep_unless_stopped(wait, over); wait = kSaveInterval) {
        const bool is_saved = save();
        const std::scoped_lock lock(mutex_);
        is_saving_ = has_news_ || !is_saved;
        if (!is_saving_) return;
      }
    });
    is_saving_ = true;
  } catch (const std::system_error&) {
    // The next note tries again, and the end of the run needs no thread.
  }

  /// False if it must be tried again.
  bool save() try {
    std::unique_lock lock(mutex_);
    const RunRecord run = run_;
    has_news_ = false;
    lock.unlock();
    std::string text = to_json(run) + '\n';
    if (text == saved_) return true;
    if (!sign_of_life_ && !enter_folder()) return false;
    // Not synced: it is not worth a wait for the disk.
    local_disk().remove(folder_.draft(id_));
    local_disk().create(folder_.draft(id_))->append(text);
    local_disk().rename(folder_.draft(id_), folder_.record(id_));
    saved_ = std::move(text);
    return true;
  } catch (const std::exception& error) {
    if (!std::exchange(has_warned_, true)) log_.warn("cannot record this run: {}", error.what());
    return false;
  }

  /// False while there is no state folder, which is the WAL's to create.
  bool enter_folder() {
    if (::mkdir(folder_.path.c_str(), 0777) != 0 && errno != EEXIST) {
      if (errno == ENOENT || errno == ENOTDIR) return false;
      throw_system_error("create the folder", folder_.path.native());
    }
    Descriptor fd(::open(folder_.lock_file().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666));
    struct flock byte{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = id_, .l_len = 1};
    if (!fd || ::fcntl(fd.get(), F_OFD_SETLK, &byte) != 0) {
      throw_system_error("lock", folder_.lock_file().native());
    }
    sign_of_life_ = std::move(fd);
    const auto earlier = folder_.ids();
    for (const std::int64_t id : earlier | std::views::drop(kKeptRuns - 1)) {
      if (folder_.is_alive(id)) continue;
      local_disk().remove(folder_.draft(id));
      local_disk().remove(folder_.record(id));
    }
    return true;
  }

  RunFolder folder_;
  const Logger& log_;
  std::int64_t id_ = now_micros();
  Descriptor sign_of_life_;
  std::string saved_;
  bool has_warned_ = false;
  std::mutex mutex_;
  RunRecord run_;
  bool has_news_ = false;
  bool is_saving_ = false;
  std::jthread saver_;
};

}  // namespace

std::string_view name_of(RunOutcome outcome) {
  return kOutcomeNames.at(std::to_underlying(outcome));
}

std::string to_json(const RunRecord& run) {
  Json json;
  json["command"] = run.command;
  json["outcome"] = std::string(name_of(run.outcome));
  json["pid"] = run.pid;
  json["started_at_ms"] = run.started_at_ms;
  if (run.ended_at_ms) json["ended_at_ms"] = *run.ended_at_ms;
  json["read"] = run.progress.records;
  json["bytes_done"] = run.progress.bytes_done;
  json["bytes_total"] = run.progress.bytes_total;
  if (run.progress.lag) {
    json["lag"] = run.progress.lag->amount;
    json["lag_unit"] = run.progress.lag->unit;
  }
  if (run.has_counts) {
    json["total_rows"] = run.progress.durable.committed;
    json["deadlettered"] = run.progress.durable.deadlettered;
    json["filtered"] = run.progress.durable.filtered;
  }
  if (run.delivered) {
    json["delivered"] = *run.delivered;
    json["rejected"] = run.rejected;
  }
  json["errors"] = run.errors;
  if (run.last_error) {
    json["error"] = run.last_error->message;
    json["hint"] = run.last_error->hint;
    json["error_at_ms"] = run.last_error->at_ms;
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

SyncReport run_recorded(const WalFolder& folder, std::string command, const Logger& log,
                        const RunHooks& hooks, const RecordedRun& run) {
  Recorder recorder(folder, std::move(command), log);
  RunHooks watched = hooks;
  watched.on_progress = [&](const Progress& progress) {
    recorder.note_progress(progress);
    if (hooks.on_progress) hooks.on_progress(progress);
  };
  watched.on_failure = [&](const Error& error) {
    recorder.note_error(error);
    if (hooks.on_failure) hooks.on_failure(error);
  };
  try {
    SyncReport report = run(watched);
    for (const Error& failure : report.failures) recorder.note_error(failure);
    recorder.finish(report.failures.empty() ? RunOutcome::kSucceeded : RunOutcome::kFailed,
                    &report);
    return report;
  } catch (const Error& error) {
    const bool is_failure = error.kind() != ErrorKind::kInterrupted;
    if (is_failure) recorder.note_error(error);
    recorder.finish(is_failure ? RunOutcome::kFailed : RunOutcome::kInterrupted);
    throw;
  } catch (const std::exception& error) {
    recorder.note_error({ErrorKind::kRetryable, error.what()});
    recorder.finish(RunOutcome::kFailed);
    throw;
  }
}

std::vector<RunRecord> recent_runs(const WalFolder& folder) {
  const RunFolder runs(folder);
  std::vector<RunRecord> records;
  for (const std::int64_t id : runs.ids()) {
    // In this order, a run that ends meanwhile is never taken for killed.
    const bool is_alive = runs.is_alive(id);
    std::optional<RunRecord> run = read_file(runs.record(id)).and_then(parse_record);
    if (!run) continue;
    if (run->outcome == RunOutcome::kRunning && !is_alive) {
      run->outcome = RunOutcome::kKilled;
      run->progress.lag.reset();
    }
    records.push_back(std::move(*run));
  }
  return records;
}

}  // namespace skippr

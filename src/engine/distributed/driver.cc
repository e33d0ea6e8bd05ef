#include "engine/distributed/driver.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "engine/distributed/planner.h"
#include "engine/ingest/starting_schemas.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// Tasks given out for each slot, so that one slow task does not leave the others idle.
constexpr int kTasksPerSlot = 3;

/// An upload has been confirmed by the server, but a worker may have a disk of its own.
void require_files(const ForeignRows& rows, const SegmentStore& store) {
  if (store.bucket()) return;
  for (const auto& [name, table] : rows.tables) {
    for (const Segment& segment : table.segments) {
      const std::string path = store.name_of(segment.file);
      std::error_code missing;
      if (std::cmp_equal(std::filesystem::file_size(path, missing), segment.bytes)) continue;
      throw Error(ErrorKind::kConfig,
                  fmt::format("the driver cannot see {}, which a worker wrote", path),
                  kSharedStorageHint);
    }
  }
}

class Driver {
 public:
  Driver(WritingRun& run, Committer& committer, std::span<const SourceFile> files,
         const SourcePositions& positions)
      : run_(run),
        committer_(committer),
        positions_(positions),
        planner_(run, files, positions),
        progress_{.bytes_total = Portion{files}.bytes(), .records = run.report.counts.read} {}

  std::vector<std::int64_t> run() {
    for (give_out(); !jobs_.empty(); give_out()) {
      Job& job = jobs_.front();
      // A delivery has made a commit of its own, or the rest of a file has been dropped.
      if (job.commit != commit_for(0) || misses_deadletters(job)) guess_again();
      TaskOutcome outcome = job.assignment->await();
      if (job.portion.part && !job.portion.part->resumed && !outcome.failures.empty()) {
        read_as_one(job.portion.files);
      } else if (try_to_adopt(job, outcome)) {
        settle(std::move(outcome));
      } else {
        guess_again();
      }
    }
    return failed_files_;
  }

 private:
  struct Job {
    Portion portion;
    int place = 0;
    // What it was given out with.
    std::int64_t commit = 0;
    std::shared_ptr<const Schemas> base;
    std::int64_t settled_before = 0;
    std::int64_t keyed_deadletters = 0;
    std::optional<Assignment> assignment;
  };

  std::int64_t commit_for(std::int64_t index) const {
    return run_.wal.state().last_commit + 1 + (committer_.is_atomic() ? 0 : index);
  }

  /// Its rows may supersede deadletters that it has not heard of.
  bool misses_deadletters(const Job& job) const {
    return job.keyed_deadletters != committer_.deadletter_keys().additions();
  }

  void give_out() {
    while (std::ssize(jobs_) < std::int64_t{kTasksPerSlot} * run_.workers->slots()) {
      std::optional<Portion> portion = planner_.next(/*wait=*/jobs_.empty());
      if (!portion) return;
      jobs_.emplace_back(*std::move(portion), committer_.is_atomic() ? places_++ : 0);
      submit(jobs_.back(), std::ssize(jobs_) - 1);
    }
  }

  void submit(Job& job, std::int64_t index) {
    job.commit = commit_for(index);
    job.base = committer_.schemas();
    job.settled_before = settled_;
    Task task = make_task(TaskKind::kLoad, run_, job.portion.files, positions_);
    task.wal = committer_.outline();
    task.wal.last_commit = job.commit - 1;
    task.part = job.portion.part;
    task.schemas = *job.base;
    task.place = job.place;
    task.deadletter_keys = committer_.deadletter_keys().positions();
    task.expected_deadletters = committer_.expected_deadletters;
    job.keyed_deadletters = committer_.deadletter_keys().additions();
    job.assignment.emplace(run_, task);
  }

  /// Gives out the first job again, and the others that are likely to fail for the same reason.
  void guess_again() {
    for (std::int64_t index = 0; index < std::ssize(jobs_); ++index) {
      Job& job = jobs_[index];
      if (index == 0 || job.commit != commit_for(index) || job.base != committer_.schemas() ||
          misses_deadletters(job)) {
        submit(job, index);
      }
    }
  }

  bool try_to_adopt(const Job& job, TaskOutcome& outcome) {
    // An error may be a stale schema's doing.
    if (outcome.error && job.base != committer_.schemas()) return false;
    if (outcome.error) throw Error(*outcome.error);
    require_files(outcome.rows, run_.wal.folder().segments());
    outcome.rows.base = job.base;
    if (committer_.adopt(outcome.rows)) return true;
    if (job.settled_before == settled_) throw std::logic_error("a task in its turn was refused");
    return false;
  }

  void settle(TaskOutcome outcome) {
    const Portion portion = jobs_.front().portion;
    jobs_.pop_front();
    ++settled_;
    log_warnings(outcome, run_.pipeline.runtime.log);
    failed_files_.append_range(outcome.failed_files);
    SyncReport& report = run_.report;
    report.failures.append_range(outcome.failures);
    left_out_.append(outcome.left_out);
    if (!portion.part || portion.part->is_last) {
      tell_of_left_out(portion.files.front());
      report.files += outcome.files;
      report.bytes += outcome.bytes;
    } else if (!outcome.failures.empty()) {
      abandon(portion.files.front());
    }
    progress_.bytes_done += portion.bytes();
    progress_.records += outcome.rows.tally.counts.read;
    run_.hooks.on_progress(progress_);
    committer_.settle({.positions = std::move(outcome.positions)});
    if (!committer_.is_atomic()) committer_.commit();
    run_.deliver_commits(committer_);
  }

  void tell_of_left_out(const SourceFile& file) {
    if (const LeftOut rows = std::exchange(left_out_, {}); !rows.sorts.empty())
      run_.pipeline.runtime.log.warn("{}: {}", display_name(file), rows.describe());
  }

  /// For a file whose first part fails. Only all of it can show that it has no readable record.
  void read_as_one(std::span<const SourceFile> file) {
    const int place = jobs_.front().place;
    abandon(file.front());
    submit(jobs_.emplace_front(Portion{file}, place), 0);
  }

  void abandon(const SourceFile& file) {
    while (!jobs_.empty() && jobs_.front().portion.files.data() == &file) jobs_.pop_front();
    planner_.abandon(file);
    left_out_ = {};
  }

  WritingRun& run_;
  Committer& committer_;
  const SourcePositions& positions_;
  Planner planner_;
  Progress progress_;
  /// In source order.
  std::deque<Job> jobs_;
  std::vector<std::int64_t> failed_files_;
  /// Of the parts so far of the file in hand.
  LeftOut left_out_;
  int places_ = 0;
  std::int64_t settled_ = 0;
};

}  // namespace

Schemas sample_on_workers(const WritingRun& run, const WalState& known,
                          std::span<const SourceFile> files, const SourcePositions& positions) {
  std::vector<SourceFile> sampled;
  std::ranges::copy_if(files, std::back_inserter(sampled), [&](const SourceFile& file) {
    return needs_sample(file, known, run.rules);
  });
  if (sampled.empty()) return {};
  Task task = make_task(TaskKind::kSample, run, sampled, positions);
  task.wal = known;
  TaskOutcome outcome = Assignment(run, task).await();
  log_warnings(outcome, run.pipeline.runtime.log);
  return std::move(outcome.rows.schemas);
}

std::vector<std::int64_t> load_on_workers(WritingRun& run, Committer& committer,
                                          std::span<const SourceFile> files,
                                          const SourcePositions& positions) {
  return Driver(run, committer, files, positions).run();
}

}  // namespace skippr

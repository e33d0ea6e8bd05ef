#include "engine/distributed/planner.h"

#include <algorithm>
#include <utility>

namespace skippr {
namespace {

/// Enough that no slot is idle for long at the end.
constexpr std::int64_t kPortionsPerSlot = 8;
/// A smaller one is not worth a task, or a file in the lake.
constexpr std::int64_t kLeastPortionBytes = 32 << 20;
/// Opening a file costs about as much as reading this much of one.
constexpr std::int64_t kFileOverheadBytes = 32 << 10;

std::int64_t weight_of(const SourceFile& file) { return file.size + kFileOverheadBytes; }

std::int64_t portion_bytes_for(const WritingRun& run, std::span<const SourceFile> files) {
  if (run.workers->task_bytes() > 0) return run.workers->task_bytes();
  std::int64_t total = 0;
  for (const SourceFile& file : files) total += weight_of(file);
  return std::min(std::max(total / (kPortionsPerSlot * run.workers->slots()), kLeastPortionBytes),
                  run.pipeline.settings.commit_bytes);
}

}  // namespace

std::int64_t Portion::bytes() const {
  if (part) return part->range.end - part->range.begin;
  std::int64_t total = 0;
  for (const SourceFile& file : files) total += file.size;
  return total;
}

Planner::Planner(const WritingRun& run, std::span<const SourceFile> files,
                 const SourcePositions& positions)
    : run_(run),
      positions_(positions),
      unplanned_(files),
      unsurveyed_(files),
      portion_bytes_(portion_bytes_for(run, files)) {}

void Planner::survey_ahead() {
  for (; !unsurveyed_.empty() && std::ssize(surveys_) < run_.workers->slots();
       unsurveyed_ = unsurveyed_.subspan(1)) {
    if (!is_large(unsurveyed_.front())) continue;
    Task task = make_task(TaskKind::kSurvey, run_, unsurveyed_.first(1), positions_);
    task.part_bytes = portion_bytes_;
    surveys_.emplace_back(run_, task);
  }
}

Portion Planner::take_small_files() {
  std::size_t count = 1;
  for (std::int64_t weight = weight_of(unplanned_.front()); count < unplanned_.size(); ++count) {
    weight += weight_of(unplanned_[count]);
    if (weight > portion_bytes_) break;
  }
  return {std::exchange(unplanned_, unplanned_.subspan(count)).first(count)};
}

std::optional<Portion> Planner::next(bool wait) {
  survey_ahead();
  if (parts_.empty()) {
    if (unplanned_.empty()) return std::nullopt;
    if (!is_large(unplanned_.front())) return take_small_files();
    if (!wait && !surveys_.front().is_done()) return std::nullopt;
    const TaskOutcome surveyed = surveys_.front().await();
    surveys_.pop_front();
    log_warnings(surveyed, run_.pipeline.runtime.log);
    const auto file = std::exchange(unplanned_, unplanned_.subspan(1)).first(1);
    if (surveyed.parts.empty()) return Portion{file};
    for (const FilePart& part : surveyed.parts) parts_.emplace_back(file, part);
  }
  Portion portion = std::move(parts_.front());
  parts_.pop_front();
  return portion;
}

void Planner::abandon(const SourceFile& file) {
  if (!parts_.empty() && parts_.front().files.data() == &file) parts_.clear();
}

}  // namespace skippr

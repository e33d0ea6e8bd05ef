#include "engine/distributed/remote_encoding.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <utility>

#include "connector/remote/remote_checks.h"
#include "engine/distributed/assignment.h"
#include "sinks/folder/remote_encoding.h"
#include "sinks/lake/write/remote_encoding.h"

namespace skippr {
namespace {

/// Each job adds a file to every partition that it meets, and the driver must see to them all.
constexpr int kMostJobs = 32;
constexpr std::int64_t kLeastJobBytes = 32 << 20;
/// A job that sorts needs several times this on its node's disk.
constexpr std::int64_t kMostJobBytes = 512 << 20;

class WorkerEncoder final : public RemoteEncoder {
 public:
  explicit WorkerEncoder(const WritingRun& run) : run_(run) {}

  std::int64_t job_bytes(std::int64_t total_bytes) const override {
    const Workers& workers = *run_.workers;
    const std::int64_t least =
        workers.task_bytes() > 0 ? std::min(workers.task_bytes(), kLeastJobBytes) : kLeastJobBytes;
    return std::clamp(total_bytes / std::min(workers.slots(), kMostJobs), least, kMostJobBytes);
  }

  std::vector<EncodedFiles> run(EncodeFor sink, std::span<const std::string> jobs) override {
    Task task = make_task(TaskKind::kEncode, run_, {}, {});
    task.encode_for = sink;
    std::deque<Assignment> assignments;
    for (const std::string& job : jobs) {
      task.job = job;
      assignments.emplace_back(run_, task);
    }
    std::vector<EncodedFiles> results;
    for (Assignment& assignment : assignments) {
      TaskOutcome outcome = assignment.await();
      log_warnings(outcome, run_.pipeline.runtime.log);
      results.push_back(std::move(outcome.encoded));
    }
    verify_staged_files(results, *this);
    return results;
  }

 private:
  const WritingRun& run_;
};

}  // namespace

std::unique_ptr<RemoteEncoder> make_remote_encoder(const WritingRun& run) {
  return std::make_unique<WorkerEncoder>(run);
}

EncodedFiles recode(const Task& task, const Pipeline& pipeline) {
  if (task.encode_for == EncodeFor::kCheck) {
    return verify_for_driver(task.job, pipeline.folder, pipeline.runtime.stop);
  }
  // With a second thread, one file is encoded while another waits for the store.
  ThreadPool pool(2);
  // The driver's `data_dir` may be missing here, or be across a network.
  const Workspace workspace{&pool, pipeline.settings.memory_limit,
                            std::filesystem::temp_directory_path(), pipeline.runtime.stop};
  const auto run = task.encode_for == EncodeFor::kLake ? encode_for_lake : encode_for_folder;
  return run(task.job, pipeline.folder, workspace);
}

}  // namespace skippr

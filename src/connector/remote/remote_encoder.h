// How a sink has segments encoded again on other machines, so that no row passes through this one.
// Those cannot reach the sink. They leave their files in the WAL's folder, to be moved from there.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "rows/sort/task_window.h"
#include "wal/wal_folder.h"

namespace skippr {

/// Files in the WAL's folder, by the URI that each is meant for. No commit names them, so those
/// that are left behind are swept as orphans.
using StagedFiles = std::map<std::string, Segment>;

struct EncodedFiles {
  StagedFiles files;
  /// What else the sink must know of them, in a form of its own.
  std::string report;
};

/// Whose code runs a job. For kCheck, see remote_checks.h.
enum class EncodeFor : std::uint8_t { kLake, kFolder, kCheck };

class RemoteEncoder {
 public:
  virtual ~RemoteEncoder() = default;

  /// The size of each job, if there are `total_bytes` of segments to encode.
  virtual std::int64_t job_bytes(std::int64_t total_bytes) const = 0;

  /// Runs the jobs side by side, and returns their results in order.
  virtual std::vector<EncodedFiles> run(EncodeFor sink, std::span<const std::string> jobs) = 0;
};

/// Cuts `items` into runs of neighbours whose `bytes` reach `job_bytes`, and a rest.
template <typename Item>
std::vector<std::span<const Item>> cut_into_jobs(std::span<const Item> items,
                                                 std::int64_t job_bytes) {
  std::vector<std::span<const Item>> jobs;
  while (!items.empty()) {
    std::size_t count = 1;
    for (std::int64_t bytes = items.front().bytes; bytes < job_bytes && count < items.size();) {
      bytes += items[count++].bytes;
    }
    jobs.push_back(items.first(count));
    items = items.subspan(count);
  }
  return jobs;
}

class ObjectStore;

/// Moves each file to its URI in `store`, by the cheapest means at hand.
void move_into_place(const StagedFiles& files, const WalFolder& folder, ObjectStore& store,
                     WindowSize copies, const std::stop_token& stop);

}  // namespace skippr

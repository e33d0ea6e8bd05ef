#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "engine/pipeline.h"
#include "wal/segment_splitter.h"

namespace skippr {

class ThreadPool;

/// Says which tables of a large commit are split and sorted before they are encoded, so that the
/// sink can take their segments as they are. The others are encoded again at delivery.
///
/// A split commit adds a file to each partition that it touches, where a delivery would have joined
/// several commits. So it is only for those that are large, or rare.
class CommitSplitting {
 public:
  /// Whether the sink and the settings of `pipeline` leave anything to gain.
  static bool suits(const Pipeline& pipeline);

  /// The arguments must outlive it, and its splitters.
  CommitSplitting(const Pipeline& pipeline, ThreadPool& pool) : pipeline_(pipeline), pool_(pool) {}

  /// See CommitGroup::MakeSplitter.
  std::unique_ptr<SegmentSplitter> make_splitter(const std::string& table, const Schema& schema);

  /// Hears of the last commit in `wal`, which took `time` for `source_bytes`. If it was small and
  /// quick, the tables that it split into small segments are not split again.
  void note_commit(const WalState& wal, std::int64_t source_bytes, std::chrono::nanoseconds time);

 private:
  const Pipeline& pipeline_;
  ThreadPool& pool_;
  /// The tables that the open commit splits, and those that no later one will.
  std::set<std::string> split_;
  std::set<std::string> scattered_;
};

}  // namespace skippr

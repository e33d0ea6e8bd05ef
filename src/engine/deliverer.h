#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>

#include "engine/pipeline.h"
#include "engine/report.h"
#include "wal/wal.h"

namespace skippr {

/// Moves committed rows to the sinks, and reclaims what they have taken.
class Deliverer {
 public:
  /// All the arguments must outlive the deliverer.
  Deliverer(const Pipeline& pipeline, Wal& wal, ThreadPool& pool, std::stop_token stop);

  /// Delivers every table's backlog. A table that fails keeps its rows in the WAL, and is left
  /// alone until finish().
  void deliver();

  /// Gives every table a last try, and adds the outcome to `report`.
  void finish(SyncReport& report);

 private:
  Sink* sink_for(const std::string& table) const;
  void deliver_table(const std::string& name, Sink& sink);
  void reclaim();

  const Pipeline& pipeline_;
  Wal& wal_;
  ThreadPool& pool_;
  std::stop_token stop_;
  std::int64_t delivered_rows_ = 0;
  std::map<std::string, Error> failures_;
};

}  // namespace skippr

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <stop_token>
#include <string>

#include "engine/delivery_ledger.h"
#include "engine/pending.h"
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
  /// alone until finish(). While commits come fast, a partitioned table waits for several.
  void deliver();

  /// Gives every table a last try, unless `report` says that the output is closed, and adds the
  /// outcome to `report`.
  void finish(SyncReport& report);

  /// The rows that the sink could not hold, as deadletters.
  const Tally& rejected() const { return rejected_; }

 private:
  Sink* sink_for(const std::string& table) const;
  RowLayout layout_for(const std::string& table) const;
  void deliver_tables(bool partitioned_too);
  /// Returns whether there was anything to deliver.
  bool deliver_step(const std::string& name, Sink& sink);
  void warn_of_unused_keys() const;
  void reclaim();

  const Pipeline& pipeline_;
  Wal& wal_;
  DeliveryLedger ledger_;
  ThreadPool& pool_;
  std::stop_token stop_;
  std::int64_t delivered_rows_ = 0;
  Tally rejected_;
  std::chrono::steady_clock::time_point last_full_delivery_ = std::chrono::steady_clock::now();
  std::map<std::string, Error> failures_;
};

}  // namespace skippr

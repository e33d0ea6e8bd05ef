#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "wal/wal.h"

namespace skippr {

/// A delivery that a sink has begun, and must repeat as it was until it succeeds.
struct DeliveryPlan {
  std::int64_t through = 0;
  std::string text;
};

/// How far each table's delivery has got, as the journal records it.
///
/// Rows that were in the WAL before its sink became `Stdout` may be the only copy, and printing is
/// no way to keep them. While there are such rows, printing has a cursor of its own and nothing
/// counts as delivered.
class DeliveryCursors {
 public:
  /// Make it before the run commits anything. `printing` is SinkTraits::prints of the data sink.
  DeliveryCursors(Wal& wal, bool printing);

  /// The last commit that the table's sink is known to have.
  std::int64_t cursor(const std::string& table) const;

  /// Whether the table's rows stay in the WAL, so that record_printed() moves its cursor.
  bool only_prints(const std::string& table) const;
  void record_printed(const std::string& table, std::int64_t commit);

  /// The last plan, if a commit from `first_owed` on falls under it.
  std::optional<DeliveryPlan> plan(const std::string& table, std::int64_t first_owed) const;
  void record(const std::string& table, const DeliveryPlan& plan);

 private:
  std::string note(const std::string& topic) const;

  Wal& wal_;
  bool keeps_printed_rows_ = false;
};

}  // namespace skippr

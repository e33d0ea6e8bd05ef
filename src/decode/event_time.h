#pragma once

// A table's event time is its one time field, if that is a date or a timestamp column. Otherwise
// it is the added column `_event_time`, which holds the first of those fields that a record has.

#include <expected>
#include <vector>

#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// The column that holds the event time, or null while no time field has had a value.
const Field* event_time_column(const Schema& schema, const TableRules& rules, bool flattened);

/// Adds `_event_time` if the types of the time fields call for it.
void add_event_time_column(Schema& schema, const TableRules& rules, bool flattened);

/// Gives records their value for `_event_time`.
class EventTimeStamper {
 public:
  /// Call whenever `schema` changes. It must outlive the stamper.
  void follow(const Schema& schema, const TableRules& rules, bool flattened);

  /// Whether records need stamp().
  bool is_active() const { return !sources_.empty(); }

  /// `record` with its event time, which lasts until the next call; or why it has no valid one.
  std::expected<const Node*, Failure> stamp(const Node& record);

 private:
  std::vector<Trail> sources_;
  Tape tape_;
};

}  // namespace skippr

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/kafka/format.h"
#include "sources/kafka/settings.h"
#include "sources/kafka/stored_text.h"

namespace skippr::kafka {

/// Declares a stream of Debezium's changes by the fields of its message key, and knows how those
/// compare with the columns that its table merges by.
class TableKey {
 public:
  /// The first two must outlive it. It declares the stream if an earlier run has seen a key.
  TableKey(const Settings& settings, Intake& intake, std::string stream);

  /// Whether `key`, which is an object or null, has other fields than the stream was declared with.
  bool is_new(const Node* key) const;

  /// Refuses, or throws a StreamError, if the table has merged by other columns.
  std::optional<Obstacle> declare(const Node* key);

  bool is_declared() const { return treatment_.has_value(); }
  bool merges() const { return treatment_ && treatment_->policy == WritePolicy::kMergeByKey; }
  bool can_replace() const { return treatment_ && treatment_->can_replace; }
  std::size_t merge_columns() const { return treatment_->primary_key.size(); }

  bool has_message_key() const { return !fields_.empty(); }

  /// Whether the topic router has added the name of each row's table to the message key, and
  /// whether the table merges by that too.
  bool has_shards() const;
  bool merges_by_shard() const;

  bool is_merged_by(std::string_view field) const;

  /// Whether a delete needs it. A field of the message key may be the old name of a key column.
  bool may_identify(std::string_view field) const;

  /// The fields of the message key, as column_name() spells them.
  const std::vector<std::string>& fields() const { return fields_; }

  /// Whether the table merges by a column, or by a field of `row`, that the message key lacks.
  bool needs_more() const;
  bool needs_more_of(const Node* row) const;

  void add_to(Positions& positions) { stored_.add_to(positions); }

 private:
  std::optional<Obstacle> declare(std::vector<std::string> fields);
  std::optional<std::string> advise_rename(const std::vector<std::string>& fields);

  const Settings& settings_;
  Intake& intake_;
  std::string stream_;
  /// The first message of a run may have no key, as a truncate does.
  StoredText stored_;
  /// As column_name() spells them.
  std::vector<std::string> fields_;
  std::optional<StreamTreatment> treatment_;
};

}  // namespace skippr::kafka

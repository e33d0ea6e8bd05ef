#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sources/kafka/change_event.h"
#include "sources/kafka/table_key.h"

namespace skippr::kafka {

/// Decides what to apply when a late change is followed by repeats of the later ones.
///
/// The table is then ahead of the changes, so the row under a key may not be the one that a change
/// left values out of. A row that no new change reaches is right already, and is left alone. For
/// the others it tracks which values the changes themselves have given.
///
/// Each `key` is a message's, and the table must merge by all or some of its fields.
class RereadRows {
 public:
  enum class Verdict : std::uint8_t {
    kApply,
    kSkip,
    kLost,  ///< The table no longer has a value that the change leaves out.
  };

  /// The arguments must outlive it.
  RereadRows(const Feeders& feeders, const TableKey& table_key)
      : feeders_(feeders), table_key_(table_key) {}

  /// `leaving` is the key of a row that has been deleted but is kept for an insert, or null.
  void begin(bool is_restart, const Node* leaving);
  /// The table is no longer ahead: the repeats are over, or it has been emptied.
  void end();
  bool is_active() const { return is_active_; }

  /// For an insert or an update. `old_key` is null unless the row has moved. It takes those fields
  /// out of `unchanged` that must not be looked up, since a repeat is about to delete the row.
  Verdict judge_write(const Message& message, const ChangeEvent& event, const Node& key,
                      const Node* old_key, bool is_repeat, std::vector<std::string>& unchanged);
  Verdict judge_delete(const Node& key, bool is_repeat);

 private:
  struct Row {
    /// The fields that no change has given a value since the reread began. Nothing for all.
    std::optional<std::vector<std::string>> unknown;
    /// Those were written as null.
    bool lacks_values = false;
  };

  /// What the repeats that are yet to come do, by key or by source table.
  struct Repeats {
    std::map<std::string, SourcePosition> last_write;
    std::map<std::string, std::vector<SourcePosition>> deletes;
    std::map<std::string, SourcePosition> last_truncate;
  };

  std::string spell_key(const Node& key, const Node* old_key = nullptr) const;
  bool is_untouched(const std::string& key) const { return !touches_all_ && !rows_.contains(key); }
  const Repeats& repeats();
  bool is_removed_later(const std::string& key, const std::string& source,
                        const SourcePosition& position);
  bool is_as_it_was(const std::string& key, const SourcePosition& position);

  const Feeders& feeders_;
  const TableKey& table_key_;
  bool is_active_ = false;
  bool touches_all_ = false;
  std::string leaving_;
  /// Those that a new change has reached.
  std::map<std::string, Row> rows_;
  /// Read once a value is wanted.
  std::optional<Repeats> repeats_;
};

}  // namespace skippr::kafka

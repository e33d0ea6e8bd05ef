#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sources/kafka/change_event.h"
#include "sources/kafka/migration.h"
#include "sources/kafka/table_key.h"

namespace skippr::kafka {

/// Remembers the columns of each table that feeds a merged one, and holds back the first change
/// after a migration until the rows before it are right, or a snapshot is on its way to mend them.
class SourceSchemas {
 public:
  /// The arguments must outlive it.
  SourceSchemas(const Settings& settings, Intake& intake, const Feeders& feeders,
                const TableKey& table_key);

  /// Takes each change to a row. `envelope` is its schema, or null. It calls `flush` to have the
  /// earlier changes handed to the intake, before it looks at the table.
  std::optional<Obstacle> follow(const Message& message, const ChangeEvent& event,
                                 const std::shared_ptr<const ConnectType>& envelope,
                                 Standing standing, const std::function<void()>& flush);

  /// `source` is as source_of() gives it.
  void note_truncate(const std::string& source);

  void add_to(Positions& positions);

 private:
  struct Source {
    SourceFields fields;
    /// The SourcePosition::log of the first change that had those.
    std::string since;
    /// It has had no change since a truncate.
    bool is_empty = false;
    /// The fields that it once had, and hashes of the lists that they were in.
    std::vector<std::string> retired;
    std::vector<std::size_t> earlier;
    /// The last schema that had `fields`. It is not stored.
    std::shared_ptr<const ConnectType> envelope;
  };

  void read();
  std::string write() const;
  Source& find_source(const std::string& name, const SourceFields& fields);
  std::optional<Obstacle> judge(const Message& message, const ChangeEvent& event,
                                const Source& source, const Drifts& drifts) const;
  bool has_elsewhere(const Source& source, const std::string& field) const;
  bool has_snapshot(const Message& message, const ChangeEvent& event,
                    const std::vector<std::string>& fields) const;

  const Settings& settings_;
  Intake& intake_;
  const Feeders& feeders_;
  const TableKey& table_key_;
  StoredText stored_;
  /// The table has rows from a release that kept no record of their fields.
  bool is_inherited_;
  bool has_changed_;
  /// By source_of(). An inherited table's own fields are under the empty name.
  std::map<std::string, Source> sources_;
};

}  // namespace skippr::kafka

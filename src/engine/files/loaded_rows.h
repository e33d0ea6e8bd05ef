#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "engine/files/inventory.h"

namespace skippr {

/// As Journal::provenance().
using ProvenanceOf = std::function<Provenance(const std::string& table)>;

/// Says what the tables hold of each file, by the journal's Provenance.
class LoadedRows {
 public:
  /// The arguments must outlive it, and nothing may be committed meanwhile.
  LoadedRows(const Pipeline& pipeline, const WalState& wal, ProvenanceOf provenance,
             const Inventory& inventory)
      : pipeline_(pipeline), wal_(wal), provenance_(std::move(provenance)), inventory_(inventory) {}

  /// In whatever tables.
  const Provenance& of_file(std::int64_t id);

  /// Whether each row of the file has its id, and can go without uncovering another of its key.
  bool can_take_out(const FileRecord& record);

  /// Whether a table still has rows of content that the file has had before.
  bool has_overwritten(const FileRecord& record);

  /// Describes rows of `table` that are of none of the `expendable` files, if it has any.
  std::optional<std::string> find_others(const std::string& table,
                                         const std::set<std::int64_t>& expendable) const;

  /// Whether the sink's table has rows that this pipeline did not write.
  bool has_foreign_rows(const std::string& table) const;

  /// Whether anyone else has changed the sink's table, or the sink cannot tell.
  bool may_be_edited(const std::string& table) const;

  /// "rows of the deleted file a.csv", for a key of Inventory::gone.
  std::string describe_gone(const std::string& key) const;

  /// As from Session.write.
  bool has_rows_from_no_file(const std::string& table) const;

 private:
  std::string describe(std::int64_t id) const;

  const Pipeline& pipeline_;
  const WalState& wal_;
  ProvenanceOf provenance_;
  const Inventory& inventory_;
  std::optional<std::map<std::int64_t, Provenance>> by_file_;
};

}  // namespace skippr

#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "engine/pipeline.h"

namespace skippr {

/// Remembers which partitions each file's rows fell in, so that a run under replace_partition can
/// name the earlier files whose rows it displaces.
class PartitionLedger {
 public:
  /// `rules` must outlive it.
  explicit PartitionLedger(const DecodeRules& rules) : rules_(rules) {}

  /// A hash of each table and partition, by the file's key.
  using Partitions = std::map<std::string, std::set<std::string>>;

  const Partitions& partitions() const { return partitions_; }

  /// Takes on what another ledger has noted.
  void add(Partitions noted) {
    for (auto& [file, partitions] : noted) partitions_[file].merge(partitions);
  }

  /// `batches` match `schema` by name. Only a table under replace_partition is noted.
  void note(const std::string& table, const Schema& schema, std::span<const Rows> batches,
            const SourceFile& file);

  struct Outcome {
    /// What the source's ledger must now say.
    SourcePositions entries;
    /// The keys of the files that lose rows.
    std::vector<std::string> displaced;
  };

  /// What the noted rows do to the files of `ledger`.
  Outcome apply_to(const SourcePositions& ledger) const;

 private:
  const DecodeRules& rules_;
  Partitions partitions_;
};

}  // namespace skippr

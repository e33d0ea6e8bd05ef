#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/comparable_source.h"
#include "engine/inspect/compare/compared_table.h"
#include "engine/inspect/compare/mirror_table.h"

namespace skippr {

/// The values of RowDigest::origin for a source's rows.
inline constexpr std::uint32_t kLateRow = 0;
inline constexpr std::uint32_t kSettledRow = 1;

/// Hashes of keys, in order.
using KeyHashes = std::vector<std::uint64_t>;

/// What the comparisons of one pipeline's tables share. All of it must outlive them.
struct PairingContext {
  const Pipeline& pipeline;
  SourceInspector& source;
  TableReader& reader;
  ThreadPool& pool;
};

/// A table of a database and its mirror, each at one moment, as rows of the mirror's columns. Each
/// side can be read again, and the two can be read at once.
class PairedTable {
 public:
  /// Notes in `result` the columns that differ, which are then left out. Throws if the table is not
  /// meant to equal its source.
  PairedTable(const PairingContext& context, Origin origin, ComparedTable& result);

  const Pipeline& pipeline() const { return context_.pipeline; }
  const Origin& origin() const { return origin_; }
  const TableDefinition& definition() const { return scan_->definition(); }
  const MirrorTable& mirror() const { return *mirror_; }
  const RowHasher& hasher() const { return rules_.hashers.begin()->second; }

  /// The most rows that the journal has given the table since it was last replaced.
  std::int64_t rows_loaded() const { return rows_loaded_; }

  /// The rows that the config's rules refuse.
  struct Refused {
    std::int64_t late = 0;
    std::int64_t settled = 0;
    /// Why the first settled one is.
    std::string reason;
  };

  Refused read_source(const MirrorTable::Visit& visit);
  void read_mirror(const std::stop_token& stop, const MirrorTable::Visit& visit) const;

  /// The keys that have changed since the mirror's position. Nothing if all rows have.
  std::optional<KeyHashes> read_backlog();

 private:
  void open_both();
  void set_rules();
  std::set<std::string> compare_columns(ComparedTable& result) const;
  std::vector<Path> choose_key(const std::set<std::string>& ignored);
  Refused decode(const std::function<void(const TableScan::Visit&)>& read,
                 const MirrorTable::Visit& visit);

  PairingContext context_;
  Origin origin_;
  std::optional<MirrorTable> mirror_;
  std::unique_ptr<TableScan> scan_;
  std::int64_t rows_loaded_ = 0;
  HashingRules rules_;
  /// The source's columns that make up the hasher's key. With no key, all of them.
  std::vector<std::string> key_columns_;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "connector/comparable_source.h"
#include "engine/inspect/compare/compared_table.h"
#include "engine/inspect/compare/mirror_table.h"
#include "sources/common/file_rules.h"

namespace skippr {

/// A source row's RowDigest::origin is the number of its batch, plus this unless the row is late.
inline constexpr std::uint32_t kSettledRow = 1U << 31;

inline bool is_late(const RowDigest& row) { return row.origin < kSettledRow; }
inline std::size_t batch_of(const RowDigest& row) { return row.origin % kSettledRow; }

void sort_unique(KeyHashes& keys);

/// Some rows that differ, and where to find them again.
struct WrongRows {
  KeyHashes keys;
  /// Between them, these have all of the source's rows with those keys.
  std::set<std::size_t> batches;
};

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

  /// The same for the `wrong` keys alone, which is quicker.
  void reread_source(const WrongRows& wrong, const MirrorTable::Visit& visit);
  void reread_mirror(const WrongRows& wrong, const std::stop_token& stop,
                     const MirrorTable::Visit& visit) const;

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

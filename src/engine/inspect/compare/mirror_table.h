#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/inspect/compare/chunk_hasher.h"
#include "engine/table_reader.h"

namespace skippr {

/// A table's rows in the sink and the WAL at one moment, which can be read any number of times.
class MirrorTable {
 public:
  using Visit = std::function<void(HashedRows)>;

  /// The journal must have the table. The first two arguments must outlive it.
  MirrorTable(const Pipeline& pipeline, TableReader& reader, const std::string& name);

  /// With the columns that only the WAL has.
  const Schema& schema() const { return view().wal_schema; }

  /// Whether each row is a change, rather than the outcome of them.
  bool is_change_log() const;

  /// Gives every row, or those with `only` these keys. Of a change log, it gives the rows that the
  /// changes leave. `stop` ends it with kInterrupted.
  void read(const RowHasher& hasher, const std::stop_token& stop, const Visit& visit,
            const KeyHashes* only = nullptr) const;

 private:
  const sql::TableView& view() const { return snapshot_.tables.front(); }
  std::string select(const RowHasher& hasher) const;

  const Pipeline& pipeline_;
  sql::Snapshot snapshot_;
};

/// Throws kConfig unless the rows that have reached the pipeline's sink can be read.
void require_readable_sink(const Pipeline& pipeline, const TableReader& reader);

/// Whether the sink keeps what JSON says, but not how it was written.
bool respells_json(const Pipeline& pipeline);

/// The paths of the fields that the table merges by.
std::vector<Path> merge_key_paths(const Schema& schema);

/// Runs the two at once, and throws what either does. `mirror` is told to stop if `source` throws.
void read_both(const std::stop_token& stop, const std::function<void()>& source,
               const std::function<void(const std::stop_token&)>& mirror);

}  // namespace skippr

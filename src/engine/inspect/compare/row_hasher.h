#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/formats/chunk.h"
#include "decode/rules.h"
#include "engine/inspect/compare/digest_set.h"

namespace skippr {

/// Values of RowDigest::key, in order.
using KeyHashes = std::vector<std::uint64_t>;

/// What may differ between two values that count as the same.
struct Tolerance {
  /// JSON is compared by what it says, since the sink stores it in a form of its own.
  bool respelled_json = false;
  /// An empty list or object is a null, as it is in a column that has no type yet.
  bool empty_as_null = false;
};

/// Hashes rows by their values and the names of their columns. A column that a batch lacks is one
/// of nulls, and the order of columns does not matter. Any number of threads may share a hasher.
class RowHasher {
 public:
  /// The columns that the engine fills are left out, and so are the `ignored`.
  RowHasher(Schema schema, std::vector<Path> key, std::set<std::string> ignored,
            Tolerance tolerance);

  const std::vector<Path>& key() const { return key_; }

  bool compares(const std::string& column) const { return !ignored_.contains(column); }

  std::vector<RowDigest> digest(const arrow::RecordBatch& rows) const;

  Rows rows_with_keys(const Rows& rows, const KeyHashes& keys) const;

  /// The hash of each value of one row, by column, without the nulls.
  std::map<std::string, std::uint64_t> cells(const arrow::RecordBatch& rows,
                                             std::int64_t row) const;

 private:
  std::vector<std::uint64_t> hash_values(const arrow::RecordBatch& rows) const;
  std::vector<std::uint64_t> hash_keys(const arrow::RecordBatch& rows) const;

  Schema schema_;
  std::vector<Path> key_;
  std::set<std::string> ignored_;
  Tolerance tolerance_;
};

}  // namespace skippr

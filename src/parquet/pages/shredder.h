#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

namespace skippr {
struct ShreddedLeaf;
}

namespace skippr::pages {

/// Parquet's levels for one leaf column: an entry for each value, null or empty list.
struct Levels {
  std::vector<std::uint8_t> definition;
  /// Empty unless the leaf is in a list or a map.
  std::vector<std::uint8_t> repetition;
};

/// Where the values of some rows lie in a leaf's array.
struct Picks {
  const arrow::ArrayData* leaf = nullptr;
  /// Each counts from `base` in the array's buffers.
  std::vector<std::int32_t> places;
  std::int64_t base = 0;
  /// The array is a source's dictionary, so places recur, also in later picks from its buffers.
  bool are_entries = false;
};

/// Finds one leaf's values and levels in nested Arrow columns.
class Shredder {
 public:
  /// One for each leaf, in Parquet's order.
  static std::vector<Shredder> for_leaves(const arrow::Schema& schema);

  const arrow::DataType& type() const { return *path_.back().type; }
  int max_definition() const { return max_definition_; }
  int max_repetition() const { return max_repetition_; }

  /// Appends the levels of `count` rows from `first` on, and sets `picks`. Throws if a field that
  /// may not be null is. A batch with shredded columns must be gone through in order.
  void shred(const arrow::RecordBatch& batch, std::int64_t first, std::int32_t count,
             Levels& levels, Picks& picks);

 private:
  struct Step {
    int child = 0;
    const arrow::DataType* type = nullptr;
    const std::string* name = nullptr;
    bool is_nullable = false;
    bool repeats = false;
  };

  /// A place in the leaf of a column that is shredded already.
  struct Cursor {
    std::size_t entry = 0;
    std::size_t value = 0;
  };

  void descend(const arrow::Field& field, int child, std::vector<Shredder>& leaves) const;
  void replay(const ShreddedLeaf& leaf, std::int32_t rows, Levels& levels, Picks& picks);
  void advance(const ShreddedLeaf& leaf, std::int64_t rows);

  /// It points into the schema, which must outlive the shredder.
  std::vector<Step> path_;
  int max_definition_ = 0;
  int max_repetition_ = 0;
  /// Counts within its column.
  std::size_t leaf_ = 0;
  Cursor cursor_;
};

}  // namespace skippr::pages

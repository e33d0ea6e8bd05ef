#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "rows/merge/winners.h"

namespace skippr {

/// What statistics say of one column over some rows. The defaults say nothing.
struct ColumnRange {
  bool may_have_nulls = true;
  bool may_have_values = true;
  /// In the column's type, or null if unknown.
  std::shared_ptr<arrow::Scalar> lower;
  std::shared_ptr<arrow::Scalar> upper;
};

/// Tells from statistics alone that some rows share no key with a batch.
class KeyFilter {
 public:
  /// Reads the batch's keys.
  KeyFilter(const KeyedSegments& batch, const Workspace& workspace);

  bool may_match(const std::function<ColumnRange(const LayoutKey& part)>& range_of) const;

 private:
  /// The values that one part of the key has in the batch, encoded.
  struct Part {
    void add(std::string_view value);
    bool may_match(const ColumnRange& range) const;
    std::string encode(const arrow::Scalar& value) const;

    LayoutKey key;
    /// The memory left for `values`. Once that is spent, only `least` and `greatest` tell.
    std::int64_t room = 0;
    bool has_null = false;
    std::set<std::string, std::less<>> values;
    /// Empty if there are only nulls.
    std::string least;
    std::string greatest;
  };

  std::vector<Part> parts_;
};

}  // namespace skippr

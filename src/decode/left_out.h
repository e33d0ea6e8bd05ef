#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skippr {

/// The rows of an input that are no records. See RecordSink::leave_out().
struct LeftOut {
  struct Sort {
    std::string what;
    std::int64_t rows = 0;
    /// The start of the first, safe to show. It is empty if nothing may be quoted.
    std::string quote;
  };

  /// In the order in which they first came.
  std::vector<Sort> sorts;

  void add(std::string_view what, std::string_view raw);
  void append(const LeftOut& later);

  std::int64_t rows() const;

  /// `left out a comment ("# Stock") and 2 more like it; a total ("Total,5")`
  std::string describe() const;
};

}  // namespace skippr

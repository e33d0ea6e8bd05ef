// Limits for the formats that have types. Each throws kSource, which fails the file.
#pragma once

#include <cstdint>

#include "decode/failure.h"

namespace skippr {

/// The most that a row may weigh. Weights include overheads, so a low max_record_bytes, which they
/// could trip, does not lower it.
std::int64_t max_row_weight(const Limits& limits);

[[noreturn]] void throw_row_too_large(const Limits& limits);

void require_depth(int levels, const Limits& limits);

/// Rows of nulls or of nothing take no room, so a few bytes could claim any number of them.
void require_credible_count(std::uint64_t rows, std::int64_t bytes);

/// Weighs rows while they are built, to end a batch in time and to stop at a row that is too large.
class RowScale {
 public:
  /// What each value weighs, besides any text.
  static constexpr std::int64_t kValueBytes = 16;
  static constexpr std::int64_t kBatchBytes = 4 << 20;

  explicit RowScale(const Limits& limits) : limits_(limits), max_row_(max_row_weight(limits)) {}

  void begin_batch() { batch_start_ = total_; }
  bool is_batch_full() const { return total_ - batch_start_ >= kBatchBytes; }

  void begin_row() {
    ceiling_ = total_ + max_row_;
    add_values(1);
  }

  void add_values(std::int64_t count) { add_bytes(count * kValueBytes); }

  void add_bytes(std::uint64_t bytes) {
    if (bytes > static_cast<std::uint64_t>(ceiling_ - total_)) [[unlikely]] {
      throw_row_too_large(limits_);
    }
    total_ += static_cast<std::int64_t>(bytes);
  }

  /// Of all rows so far.
  std::int64_t total() const { return total_; }

 private:
  Limits limits_;
  std::int64_t max_row_;
  std::int64_t total_ = 0;
  std::int64_t batch_start_ = 0;
  std::int64_t ceiling_ = 0;
};

}  // namespace skippr

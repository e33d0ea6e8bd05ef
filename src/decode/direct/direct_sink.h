// Most records need no rule and change no schema. Those are *direct*: their text goes straight into
// the columns, without a tape. A direct writer stops at the first record that it is not sure of,
// so the tape alone decides what is bad, and what a table learns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "decode/formats/chunk.h"
#include "decode/vectors/level.h"

namespace skippr {

class RowWriter;

/// A sink that need not see every record.
class DirectSink : public RecordSink {
 public:
  /// Where the next records may be written, or null. It has room for one at least.
  virtual RowWriter* direct_writer() = 0;

  /// So many records, whose text is `raw`, have become its rows.
  virtual void accept_direct(std::int64_t records, std::string_view raw) = 0;
};

/// Offers a chunk's records to a direct writer, ever more rarely while that achieves nothing.
class DirectRuns {
 public:
  /// Direct writers need AVX2. Without it, every record goes onto the tape.
  explicit DirectRuns(RecordSink& sink)
      : sink_(widest_vectors() >= Vectors::kAvx2 ? dynamic_cast<DirectSink*>(&sink) : nullptr) {}

  struct Run {
    std::int64_t records = 0;
    std::string_view raw;
    /// The next record is not direct.
    bool is_blocked = false;
  };

  /// Call it before each record that goes onto the tape. `write` makes a Run with a RowWriter.
  void take(auto write) {
    if (sink_ == nullptr || pause_-- > 0) return;
    std::int64_t records = 0;
    while (RowWriter* writer = sink_->direct_writer()) {
      const Run run = write(*writer);
      if (run.records > 0) sink_->accept_direct(run.records, run.raw);
      records += run.records;
      if (run.is_blocked) break;
    }
    failures_ = records > 1 ? 0 : std::min(failures_ + 1, kMostFailures);
    pause_ = (1 << failures_) / 4;
  }

 private:
  static constexpr int kMostFailures = 10;

  DirectSink* sink_;
  int failures_ = 0;
  /// How many records pass before the next attempt.
  int pause_ = 0;
};

}  // namespace skippr

#pragma once

#include <cstddef>
#include <string>

#include "io/byte_stream.h"

namespace skippr {

/// A stream whose subclass writes it a piece at a time, as it is read.
class WrittenStream : public ByteStream {
 protected:
  /// Appends to output(), perhaps nothing. False at the end.
  virtual bool write_more() = 0;

  std::string& output() { return output_; }

  /// Whether write_more() should return soon, so that little is held.
  bool has_written_enough() const { return output_.size() >= kPieceBytes; }

 private:
  static constexpr std::size_t kPieceBytes = 256 << 10;

  std::size_t produce(char* out, std::size_t size) final {
    while (given_ == output_.size()) {
      output_.clear();
      given_ = 0;
      if (!write_more() && output_.empty()) return 0;
    }
    const std::size_t count = output_.copy(out, size, given_);
    given_ += count;
    return count;
  }

  std::string output_;
  std::size_t given_ = 0;
};

}  // namespace skippr

#include "io/gzip.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include <arrow/result.h>
#include <isa-l/igzip_lib.h>

namespace skippr {
namespace {

/// RFC 1952 has a reader refuse these: they may announce a field that it would misread.
constexpr std::uint32_t kReservedFlags = 0xe0;

arrow::Status to_status(int code) {
  if (code >= ISAL_DECOMP_OK) return arrow::Status::OK();
  switch (code) {
    case ISAL_INCORRECT_CHECKSUM: return arrow::Status::Invalid("a checksum does not match");
    case ISAL_INVALID_WRAPPER: return arrow::Status::Invalid("what follows a member is not gzip");
    case ISAL_UNSUPPORTED_METHOD:
      return arrow::Status::Invalid("a header has an unknown method or flag");
    default: return arrow::Status::Invalid("a block cannot be decoded");
  }
}

std::uint32_t clamped(std::int64_t size) {
  return std::min<std::int64_t>(size, std::numeric_limits<std::int32_t>::max());
}

class Inflater final : public arrow::util::Decompressor {
 public:
  explicit Inflater(bool is_gzip) : is_gzip_(is_gzip) { begin_member(); }

  arrow::Result<DecompressResult> Decompress(std::int64_t input_size, const std::uint8_t* input,
                                             std::int64_t output_size,
                                             std::uint8_t* output) override {
    state_.next_in = const_cast<std::uint8_t*>(input);  // ISA-L only reads it.
    state_.avail_in = clamped(input_size);
    state_.next_out = output;
    state_.avail_out = clamped(output_size);
    if (in_header_) ARROW_RETURN_NOT_OK(to_status(read_header()));
    if (!in_header_) ARROW_RETURN_NOT_OK(to_status(isal_inflate(&state_)));
    return DecompressResult{.bytes_read = state_.next_in - input,
                            .bytes_written = state_.next_out - output,
                            .need_more_output = state_.avail_out == 0 && !IsFinished()};
  }

  bool IsFinished() override { return state_.block_state == ISAL_BLOCK_FINISH; }

  arrow::Status Reset() override {
    begin_member();
    return arrow::Status::OK();
  }

 private:
  void begin_member() {
    isal_inflate_init(&state_);
    // Left to read the header itself, isal_inflate forgets its flags if it comes in two parts.
    state_.crc_flag = is_gzip_ ? ISAL_GZIP_NO_HDR_VER : ISAL_DEFLATE;
    isal_gzip_header_init(&header_);
    magic_to_come_ = kGzipMagic;
    in_header_ = is_gzip_;
  }

  int read_header() {
    // ISA-L looks only once it has ten bytes, so it would take less garbage for a cut header.
    const std::string_view magic(reinterpret_cast<const char*>(state_.next_in),
                                 std::min<std::size_t>(state_.avail_in, magic_to_come_.size()));
    if (!magic_to_come_.starts_with(magic)) return ISAL_INVALID_WRAPPER;
    magic_to_come_.remove_prefix(magic.size());

    const int code = isal_read_gzip_header(&state_, &header_);
    in_header_ = code != ISAL_DECOMP_OK;
    return (header_.flags & kReservedFlags) != 0 ? ISAL_UNSUPPORTED_METHOD : code;
  }

  bool is_gzip_;
  /// It is large, and begin_member() sets all of it that is read.
  inflate_state state_;
  isal_gzip_header header_{};
  std::string_view magic_to_come_;
  bool in_header_ = true;
};

}  // namespace

std::unique_ptr<arrow::util::Decompressor> make_gzip_decompressor() {
  return std::make_unique<Inflater>(/*is_gzip=*/true);
}

std::unique_ptr<arrow::util::Decompressor> make_deflate_decompressor() {
  return std::make_unique<Inflater>(/*is_gzip=*/false);
}

}  // namespace skippr

#include "io/xz.h"

#include <cstdint>

#include <arrow/result.h>
#include <fmt/format.h>
#include <lzma.h>

#include "base/error.h"
#include "base/text.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

class XzDecompressor final : public arrow::util::Decompressor {
 public:
  XzDecompressor() { check(Reset(), "decompress"); }
  XzDecompressor(const XzDecompressor&) = delete;
  XzDecompressor& operator=(const XzDecompressor&) = delete;
  ~XzDecompressor() override { lzma_end(&stream_); }

  arrow::Result<DecompressResult> Decompress(std::int64_t input_size, const std::uint8_t* input,
                                             std::int64_t output_size,
                                             std::uint8_t* output) override {
    stream_.next_in = input;
    stream_.avail_in = input_size;
    stream_.next_out = output;
    stream_.avail_out = output_size;
    const lzma_ret code = lzma_code(&stream_, LZMA_RUN);
    ARROW_RETURN_NOT_OK(status_of(code));
    finished_ = code == LZMA_STREAM_END;
    return DecompressResult{.bytes_read = stream_.next_in - input,
                            .bytes_written = stream_.next_out - output,
                            .need_more_output = stream_.avail_out == 0 && !finished_};
  }

  bool IsFinished() override { return finished_; }

  arrow::Status Reset() override {
    finished_ = false;
    return status_of(lzma_stream_decoder(&stream_, kMaxMemoryBytes, /*flags=*/0));
  }

 private:
  static constexpr std::uint64_t kMaxMemoryBytes = 130 << 20;

  arrow::Status status_of(lzma_ret code) const {
    switch (code) {
      case LZMA_OK:
      case LZMA_STREAM_END:
      case LZMA_BUF_ERROR: return arrow::Status::OK();  // It only wants more input.
      case LZMA_MEM_ERROR: throw Error(ErrorKind::kRetryable, "cannot decompress: out of memory");
      case LZMA_MEMLIMIT_ERROR:
        throw Error(ErrorKind::kSource,
                    fmt::format("the xz data takes {} of memory to unpack, and the limit is {}",
                                human_bytes(lzma_memusage(&stream_)), human_bytes(kMaxMemoryBytes)),
                    "Unpack it, or compress it again with one of the presets up to `xz -9`.");
      case LZMA_FORMAT_ERROR: return arrow::Status::Invalid("what follows a stream is not xz");
      case LZMA_OPTIONS_ERROR: return arrow::Status::Invalid("a header has an unknown option");
      default: return arrow::Status::Invalid("a block cannot be decoded, or fails its checksum");
    }
  }

  lzma_stream stream_{};
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<arrow::util::Decompressor> make_xz_decompressor() {
  return std::make_unique<XzDecompressor>();
}

}  // namespace skippr

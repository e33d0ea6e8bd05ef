#include "io/compression.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>

#include "io/arrow_status.h"
#include "io/gzip.h"

namespace skippr {
namespace {

using arrow::util::Codec;
using arrow::util::Decompressor;

[[noreturn]] void throw_bad_data(std::string_view codec, std::string_view how) {
  throw Error(ErrorKind::kSource, fmt::format("the {} data is {}", codec, how),
              "None of the file was loaded. Replace it with a whole copy and sync again.");
}

std::shared_ptr<Decompressor> arrow_decompressor(
    arrow::Compression::type type,
    const arrow::util::CodecOptions& options = arrow::util::CodecOptions()) {
  return check(check(Codec::Create(type, options), "decompress")->MakeDecompressor(), "decompress");
}

struct NamedDecompressor {
  std::string_view name;
  std::shared_ptr<Decompressor> decompressor;
};

NamedDecompressor make_decompressor(Compression compression) {
  switch (compression) {
    case Compression::kGzip: return {"gzip", make_gzip_decompressor()};
    case Compression::kZstd: return {"zstd", arrow_decompressor(arrow::Compression::ZSTD)};
    case Compression::kBzip2: return {"bz2", arrow_decompressor(arrow::Compression::BZ2)};
    case Compression::kRawDeflate: {
      arrow::util::GZipCodecOptions options;
      options.gzip_format = arrow::util::GZipFormat::DEFLATE;
      return {"deflate", arrow_decompressor(arrow::Compression::GZIP, options)};
    }
  }
  std::unreachable();
}

class DecompressingStream final : public ByteStream {
 public:
  DecompressingStream(std::unique_ptr<ByteStream> input, Compression compression)
      : input_(std::move(input)),
        codec_(make_decompressor(compression)),
        has_members_(compression != Compression::kRawDeflate) {}

 private:
  static constexpr std::size_t kBlockBytes = 64 << 10;

  std::size_t produce(char* out, std::size_t size) override {
    while (true) {
      if (between_members_ && !(has_members_ && seek_member())) return 0;
      const bool has_input = refill();
      const auto step = codec_.decompressor->Decompress(
          std::ssize(unread_), reinterpret_cast<const std::uint8_t*>(unread_.data()),
          static_cast<std::int64_t>(size), reinterpret_cast<std::uint8_t*>(out));
      if (!step.ok()) {
        throw_bad_data(codec_.name, fmt::format("damaged ({})", step.status().message()));
      }
      unread_.remove_prefix(step->bytes_read);
      between_members_ = codec_.decompressor->IsFinished();
      if (step->bytes_written > 0) return step->bytes_written;
      if (!has_input && !between_members_) throw_bad_data(codec_.name, "truncated");
    }
  }

  bool refill() {
    if (unread_.empty()) {
      input_->skip(block_size_);
      unread_ = input_->peek(kBlockBytes);
      block_size_ = unread_.size();
    }
    return !unread_.empty();
  }

  /// Moves past the zeros that tape and block devices pad with. False at the end.
  bool seek_member() {
    while (refill() && unread_.front() == '\0') unread_.remove_prefix(1);
    if (unread_.empty()) return false;
    check(codec_.decompressor->Reset(), "decompress");
    between_members_ = false;
    return true;
  }

  std::unique_ptr<ByteStream> input_;
  NamedDecompressor codec_;
  bool has_members_;
  std::string_view unread_;
  std::size_t block_size_ = 0;
  bool between_members_ = false;
};

/// A Snappy block starts with the size of its content, as a varint.
std::size_t snappy_content_size(std::string_view block) {
  std::size_t size = 0;
  int shift = 0;
  for (const char byte : block.substr(0, 5)) {
    size |= static_cast<std::size_t>(byte & 0x7f) << shift;
    if ((byte & 0x80) == 0) return size;
    shift += 7;
  }
  throw_bad_data("snappy", "damaged (it has no size)");
}

}  // namespace

std::optional<Compression> detect_compression(std::string_view head) {
  if (head.starts_with(kGzipMagic)) return Compression::kGzip;
  const bool skippable_frame =
      head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  if (head.starts_with("\x28\xb5\x2f\xfd") || skippable_frame) return Compression::kZstd;
  // "BZh" alone could begin a CSV header; a block or the end-of-stream mark must follow.
  if (head.starts_with("BZh") && head.size() >= kCompressionMagicBytes &&
      (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return Compression::kBzip2;
  }
  return std::nullopt;
}

std::unique_ptr<ByteStream> decompress(std::unique_ptr<ByteStream> input, Compression compression) {
  return std::make_unique<DecompressingStream>(std::move(input), compression);
}

std::optional<std::string> decompress(std::string_view input, Compression compression,
                                      std::size_t max_bytes) {
  constexpr std::size_t kLeastStep = 4 << 10;
  constexpr std::size_t kMostStep = 1 << 20;
  std::int64_t position = 0;
  const auto file =
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(input));
  const auto stream = decompress(stream_file(file, position), compression);
  std::string content;
  while (true) {
    const std::size_t size = content.size();
    const std::size_t step = std::clamp(size, kLeastStep, kMostStep);
    content.resize(size + step);
    content.resize(size + stream->read(content.data() + size, step));
    if (content.size() > max_bytes) return std::nullopt;
    if (content.size() < size + step) return content;
  }
}

std::optional<std::string> decompress_snappy(std::string_view block, std::size_t max_bytes) {
  const std::size_t size = snappy_content_size(block);
  if (size > max_bytes) return std::nullopt;
  std::string content(size, '\0');
  const auto codec = check(Codec::Create(arrow::Compression::SNAPPY), "decompress");
  const auto written =
      codec->Decompress(std::ssize(block), reinterpret_cast<const std::uint8_t*>(block.data()),
                        std::ssize(content), reinterpret_cast<std::uint8_t*>(content.data()));
  if (!written.ok())
    throw_bad_data("snappy", fmt::format("damaged ({})", written.status().message()));
  return content;
}

}  // namespace skippr

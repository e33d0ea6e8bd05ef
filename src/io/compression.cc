#include "io/compression.h"

#include <algorithm>
#include <array>
#include <utility>

#include <arrow/util/compression.h>
#include <fmt/format.h>

#include "base/text.h"
#include "io/arrow_status.h"
#include "io/block_compression.h"
#include "io/gzip.h"
#include "io/xz.h"

namespace skippr {
namespace {

using arrow::util::Codec;
using arrow::util::Decompressor;

std::shared_ptr<Decompressor> arrow_decompressor(arrow::Compression::type type) {
  return check(check(Codec::Create(type), "decompress")->MakeDecompressor(), "decompress");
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
    case Compression::kXz: return {"xz", make_xz_decompressor()};
    case Compression::kLz4: return {"lz4", arrow_decompressor(arrow::Compression::LZ4_FRAME)};
    case Compression::kZlib: return {"deflate", arrow_decompressor(arrow::Compression::GZIP)};
    case Compression::kRawDeflate: return {"deflate", make_deflate_decompressor()};
    default: std::unreachable();
  }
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

bool ends_in(std::string_view file_name, std::string_view extension) {
  return file_name.size() >= extension.size() &&
         equals_ignoring_case(file_name.substr(file_name.size() - extension.size()), extension);
}

/// RFC 1950: deflate with a window of 32 KiB, and a check of both bytes.
bool fits_zlib(std::string_view head) {
  return head.size() >= 2 && head[0] == '\x78' &&
         (0x7800 + static_cast<std::uint8_t>(head[1])) % 31 == 0;
}

std::optional<Compression> detect_by_name(std::string_view head, std::string_view file_name) {
  if (ends_in(file_name, ".deflate") && fits_zlib(head)) return Compression::kZlib;
  if (ends_in(file_name, ".snappy") && fits_hadoop_blocks(head)) return Compression::kHadoopSnappy;
  if (ends_in(file_name, ".lz4") && fits_hadoop_blocks(head)) return Compression::kHadoopLz4;
  return std::nullopt;
}

}  // namespace

std::optional<Compression> detect_compression(std::string_view head, std::string_view file_name) {
  if (head.starts_with(kGzipMagic)) return Compression::kGzip;
  if (head.starts_with(kXzMagic)) return Compression::kXz;
  if (head.starts_with(kSnappyMagic)) return Compression::kSnappy;
  // These are alike in zstd and lz4.
  const bool skippable_frame =
      head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  if (head.starts_with("\x04\x22\x4d\x18") || (skippable_frame && ends_in(file_name, ".lz4"))) {
    return Compression::kLz4;
  }
  if (head.starts_with("\x28\xb5\x2f\xfd") || skippable_frame) return Compression::kZstd;
  // "BZh" alone could begin a CSV header; a block or the end-of-stream mark must follow.
  if (head.starts_with("BZh") && head.size() >= kCompressionMagicBytes &&
      (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return Compression::kBzip2;
  }
  return detect_by_name(head, file_name);
}

std::string_view without_compression_extension(std::string_view file_name) {
  static constexpr auto kExtensions = std::to_array<std::string_view>(
      {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".sz", ".snappy", ".deflate"});
  for (const std::string_view extension : kExtensions) {
    if (ends_in(file_name, extension))
      return file_name.substr(0, file_name.size() - extension.size());
  }
  return file_name;
}

std::unique_ptr<ByteStream> open_decompressed(std::unique_ptr<ByteStream> input,
                                              std::string_view file_name) {
  const auto compression = detect_compression(input->peek(kCompressionMagicBytes), file_name);
  return compression ? decompress(std::move(input), *compression) : std::move(input);
}

std::unique_ptr<ByteStream> decompress(std::unique_ptr<ByteStream> input, Compression compression) {
  switch (compression) {
    case Compression::kSnappy: return read_snappy_frames(std::move(input));
    case Compression::kHadoopLz4:
      return read_hadoop_blocks(std::move(input), arrow::Compression::LZ4);
    case Compression::kHadoopSnappy:
      return read_hadoop_blocks(std::move(input), arrow::Compression::SNAPPY);
    default: return std::make_unique<DecompressingStream>(std::move(input), compression);
  }
}

std::optional<std::string> decompress(std::string_view input, Compression compression,
                                      std::size_t max_bytes) {
  constexpr std::size_t kLeastStep = 4 << 10;
  constexpr std::size_t kMostStep = 1 << 20;
  const auto stream = decompress(stream_bytes(input), compression);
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

std::string deflate_raw(std::string_view bytes) {
  constexpr int kFastest = 1;
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  options.compression_level = kFastest;
  const auto codec = check(Codec::Create(arrow::Compression::GZIP, options), "compress");
  const auto* input = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::string deflated(codec->MaxCompressedLen(std::ssize(bytes), input), '\0');
  deflated.resize(check(codec->Compress(std::ssize(bytes), input, std::ssize(deflated),
                                        reinterpret_cast<std::uint8_t*>(deflated.data())),
                        "compress"));
  return deflated;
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

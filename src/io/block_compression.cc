#include "io/block_compression.h"

#include <bit>
#include <cstdint>
#include <string>
#include <utility>

#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <isa-l/crc.h>

#include "io/arrow_status.h"
#include "io/compression.h"

namespace skippr {
namespace {

/// Hadoop's blocks have 256 KiB unless that is configured.
constexpr std::size_t kMaxHadoopBlockBytes = 64 << 20;

std::uint32_t number_of(std::string_view bytes, std::endian order) {
  std::uint32_t number = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const char byte = bytes[order == std::endian::big ? index : bytes.size() - 1 - index];
    number = (number << 8U) | static_cast<std::uint8_t>(byte);
  }
  return number;
}

/// Gives the content of one block after another.
class BlockwiseStream : public ByteStream {
 protected:
  BlockwiseStream(std::unique_ptr<ByteStream> input, std::string_view codec)
      : input_(std::move(input)), codec_(codec) {}

  std::string take(std::size_t size) {
    std::string bytes(size, '\0');
    if (input_->read(bytes.data(), size) < size) throw_bad_data(codec_, "truncated");
    return bytes;
  }

  [[noreturn]] void throw_damaged(std::string_view why) const {
    throw_bad_data(codec_, fmt::format("damaged ({})", why));
  }

 private:
  /// It may be empty.
  virtual std::string next_block() = 0;

  virtual bool expects_block() const { return false; }

  std::size_t produce(char* out, std::size_t size) final {
    while (given_ == block_.size()) {
      if (!expects_block() && input_->peek(1).empty()) return 0;
      block_ = next_block();
      given_ = 0;
    }
    const std::size_t count = block_.copy(out, size, given_);
    given_ += count;
    return count;
  }

  std::unique_ptr<ByteStream> input_;
  std::string_view codec_;
  std::string block_;
  std::size_t given_ = 0;
};

/// See framing_format.txt in Snappy's repository.
class SnappyFrames final : public BlockwiseStream {
 public:
  explicit SnappyFrames(std::unique_ptr<ByteStream> input)
      : BlockwiseStream(std::move(input), "snappy") {}

 private:
  static constexpr std::uint8_t kCompressed = 0;
  static constexpr std::uint8_t kStored = 1;
  static constexpr std::uint8_t kFirstSkippable = 0x80;
  static constexpr std::size_t kMaxContentBytes = 64 << 10;

  static std::uint32_t masked_crc(std::string& bytes) {
    const std::uint32_t crc = ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()),
                                           static_cast<int>(bytes.size()), ~0U);
    return std::rotr(crc, 15) + 0xa282ead8;
  }

  std::string next_block() override {
    const auto type = static_cast<std::uint8_t>(take(1).front());
    std::string chunk = take(number_of(take(3), std::endian::little));
    if (type >= kFirstSkippable) return {};
    if (type > kStored || chunk.size() < 4) throw_damaged("a chunk is of no known kind");

    const std::uint32_t crc = number_of(chunk.substr(0, 4), std::endian::little);
    chunk.erase(0, 4);
    auto content = type == kCompressed ? decompress_snappy(chunk, kMaxContentBytes)
                                       : std::optional(std::move(chunk));
    if (!content) throw_damaged("a chunk is too large");
    if (masked_crc(*content) != crc) throw_damaged("a checksum does not match");
    return *std::move(content);
  }
};

/// A block is the size of its content, and then one or more parts, each after its compressed size.
class HadoopBlocks final : public BlockwiseStream {
 public:
  HadoopBlocks(std::unique_ptr<ByteStream> input, arrow::Compression::type codec)
      : BlockwiseStream(std::move(input), codec == arrow::Compression::LZ4 ? "lz4" : "snappy"),
        codec_(check(arrow::util::Codec::Create(codec), "decompress")) {}

 private:
  std::size_t take_size() {
    const std::size_t size = number_of(take(4), std::endian::big);
    if (size > kMaxHadoopBlockBytes) throw_damaged("a block is too large");
    return size;
  }

  bool expects_block() const override { return left_ > 0; }

  std::string next_block() override {
    if (left_ == 0) {
      left_ = take_size();
      if (left_ > room_.size()) room_.resize(left_);
      return {};
    }
    const std::string part = take(take_size());
    const auto written = codec_->Decompress(
        std::ssize(part), reinterpret_cast<const std::uint8_t*>(part.data()),
        static_cast<std::int64_t>(left_), reinterpret_cast<std::uint8_t*>(room_.data()));
    if (!written.ok()) throw_damaged(written.status().message());
    left_ -= *written;
    return room_.substr(0, *written);
  }

  std::unique_ptr<arrow::util::Codec> codec_;
  /// Of the content of the current block.
  std::size_t left_ = 0;
  std::string room_;
};

}  // namespace

std::unique_ptr<ByteStream> read_snappy_frames(std::unique_ptr<ByteStream> input) {
  return std::make_unique<SnappyFrames>(std::move(input));
}

bool fits_hadoop_blocks(std::string_view head) {
  return head.size() >= 4 &&
         number_of(head.substr(0, 4), std::endian::big) <= kMaxHadoopBlockBytes &&
         number_of(head.substr(4, 4), std::endian::big) <= kMaxHadoopBlockBytes;
}

std::unique_ptr<ByteStream> read_hadoop_blocks(std::unique_ptr<ByteStream> input,
                                               arrow::Compression::type codec) {
  return std::make_unique<HadoopBlocks>(std::move(input), codec);
}

void throw_bad_data(std::string_view codec, std::string_view how) {
  throw Error(ErrorKind::kSource, fmt::format("the {} data is {}", codec, how),
              "None of the file was loaded. Replace it with a whole copy and sync again.");
}

}  // namespace skippr

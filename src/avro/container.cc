#include "avro/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include <isa-l/crc.h>

#include "avro/damage.h"
#include "base/random.h"
#include "base/text.h"
#include "io/compression.h"

namespace skippr::avro {
namespace {

constexpr std::int64_t kSyncMarkerBytes = 16;
constexpr std::size_t kBlockBytes = 1 << 20;

/// Parsed JSON takes some thirty times the memory of its text.
constexpr std::size_t kMaxSchemaBytes = 8 << 20;

std::string random_sync_marker() {
  const auto bytes =
      std::bit_cast<std::array<char, kSyncMarkerBytes>>(std::array{random_bits(), random_bits()});
  return {bytes.begin(), bytes.end()};
}

/// What a reader has up to a position.
class StoredBlock final : public ByteStream {
 public:
  StoredBlock(Reader& file, std::int64_t end) : file_(file), end_(end) {}

 private:
  std::size_t produce(char* out, std::size_t size) override {
    const std::size_t count = std::min<std::size_t>(size, end_ - file_.position());
    return file_.read_fixed(static_cast<std::int64_t>(count)).copy(out, count);
  }

  Reader& file_;
  std::int64_t end_;
};

/// A Snappy block is followed by the CRC-32 of its content, high byte first.
std::string unsnap(std::string_view stored, std::size_t max_bytes) {
  std::uint32_t crc = 0;
  if (stored.size() < sizeof crc) throw_damaged("a Snappy block is cut short");
  const std::string_view block = stored.substr(0, stored.size() - sizeof crc);
  stored.copy(reinterpret_cast<char*>(&crc), sizeof crc, block.size());

  std::optional<std::string> content = decompress_snappy(block, max_bytes);
  if (!content) {
    throw Error(ErrorKind::kSource,
                fmt::format("a Snappy block expands to over {}", counted(max_bytes, "byte")),
                "Unless the file is damaged, raise the pipeline's max_record_bytes.");
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(content->data());
  if (crc32_gzip_refl(0, bytes, content->size()) != std::byteswap(crc)) {
    throw_damaged("a Snappy block fails its checksum");
  }
  return *std::move(content);
}

Compression compression_of(std::string_view codec) {
  if (codec == "deflate") return Compression::kRawDeflate;
  if (codec == "zstandard") return Compression::kZstd;
  if (codec == "bzip2") return Compression::kBzip2;
  if (codec == "xz") return Compression::kXz;
  throw Error(ErrorKind::kSource,
              fmt::format("the Avro codec '{}' is not supported", printable(codec.substr(0, 40))),
              "Write the file with null, deflate, snappy, zstandard, bzip2 or xz.");
}

}  // namespace

ContainerWriter::ContainerWriter(const std::string& schema_json, Metadata metadata)
    : schema_(schema_json), sync_marker_(random_sync_marker()), file_(kMagic) {
  metadata["avro.schema"] = schema_json;
  metadata["avro.codec"] = "deflate";
  write_long(file_, std::ssize(metadata));
  for (const auto& [key, value] : metadata) {
    write_bytes(file_, key);
    write_bytes(file_, value);
  }
  write_long(file_, 0);
  file_ += sync_marker_;
}

void ContainerWriter::append(std::string_view record) {
  block_ += record;
  ++block_records_;
  if (block_.size() >= kBlockBytes) end_block();
}

std::string ContainerWriter::finish() && {
  if (block_records_ > 0) end_block();
  return std::move(file_);
}

void ContainerWriter::end_block() {
  write_long(file_, std::exchange(block_records_, 0));
  write_bytes(file_, deflate_raw(block_));
  file_ += sync_marker_;
  block_.clear();
}

ContainerReader::ContainerReader(std::unique_ptr<ByteStream> input, std::size_t max_bytes)
    : input_(std::move(input)), max_bytes_(max_bytes), file_(*input_, max_bytes) {
  if (input_->peek(kMagic.size()) != kMagic) throw_damaged("not an Avro file");
  file_.read_fixed(kMagic.size());
  read_header();
}

void ContainerReader::read_header() {
  std::string schema_json;
  file_.read_items([&] {
    const std::string key(file_.read_bytes());
    const std::string_view value = file_.read_bytes();
    if (key == "avro.schema") schema_json = value;
    if (key == "avro.codec") codec_ = value;
  });
  if (schema_json.size() > kMaxSchemaBytes) {
    throw_damaged("the Avro schema is larger than {}", human_bytes(kMaxSchemaBytes));
  }
  schema_.emplace(schema_json);
  sync_marker_ = file_.read_fixed(kSyncMarkerBytes);
}

bool ContainerReader::next_block() {
  if (records_) end_block();
  if (file_.at_end()) return false;
  const std::int64_t count = file_.read_long();
  const std::int64_t size = file_.read_long();
  if (count < 0 || size < 0 || __builtin_add_overflow(file_.position(), size, &block_end_)) {
    throw_damaged("an Avro block of {} bytes claims {} records", size, count);
  }
  block_ = open_block();
  records_.emplace(*block_, max_bytes_);
  records_left_ = count;
  return true;
}

void ContainerReader::end_block() {
  if (!records_->at_end()) throw_damaged("an Avro block has bytes after its last record");
  records_.reset();
  file_.read_fixed(block_end_ - file_.position());  // Some writers leave a checksum after deflate.
  if (file_.read_fixed(kSyncMarkerBytes) != sync_marker_) {
    throw_damaged("an Avro block does not end in the file's marker");
  }
}

std::unique_ptr<ByteStream> ContainerReader::open_block() {
  if (codec_ == "snappy") {
    unsnapped_ = unsnap(file_.read_fixed(block_end_ - file_.position()), max_bytes_);
    return stream_bytes(unsnapped_);
  }
  auto stored = std::make_unique<StoredBlock>(file_, block_end_);
  if (codec_.empty() || codec_ == "null" || block_end_ == file_.position()) return stored;
  return decompress(std::move(stored), compression_of(codec_));
}

}  // namespace skippr::avro

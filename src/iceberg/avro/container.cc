#include "iceberg/avro/container.h"

#include <array>
#include <bit>
#include <utility>

#include "base/random.h"
#include "iceberg/avro/binary.h"
#include "iceberg/compression.h"

namespace skippr::iceberg::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr std::int64_t kSyncMarkerBytes = 16;
constexpr std::size_t kBlockBytes = 1 << 20;

std::string random_sync_marker() {
  const auto bytes =
      std::bit_cast<std::array<char, kSyncMarkerBytes>>(std::array{random_bits(), random_bits()});
  return {bytes.begin(), bytes.end()};
}

std::map<std::string, std::string> read_metadata(Reader& reader) {
  const Value entries = reader.read_value(parse_schema(R"({"type": "map", "values": "bytes"})"));
  std::map<std::string, std::string> metadata;
  for (const Value& entry : entries.as<Array>()) {
    const auto& pair = entry.as<Record>();
    metadata[pair[kMapKeyId].as<std::string>()] = pair[kMapValueId].as<std::string>();
  }
  return metadata;
}

std::string decompress(std::string_view codec, std::string_view block) {
  if (codec.empty() || codec == "null") return std::string(block);
  if (codec == "deflate") return inflate_raw(block);
  if (codec == "snappy") return unsnappy_checked(block);
  if (codec == "zstandard") return unzstd(block);
  throw Error(ErrorKind::kConfig, fmt::format("the Avro codec '{}' is not supported", codec),
              "Set the table's write.avro.compression-codec to gzip and rewrite its manifests.");
}

}  // namespace

ContainerWriter::ContainerWriter(const std::string& schema_json,
                                 std::map<std::string, std::string> metadata)
    : schema_(parse_schema(schema_json)), sync_marker_(random_sync_marker()), file_(kMagic) {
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

void ContainerWriter::append(Record record) {
  write_value(block_, schema_, Value(std::move(record)));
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

void read_container(std::string_view file, const std::function<void(const Record&)>& visit) {
  if (!file.starts_with(kMagic)) throw_damaged("not an Avro file");
  Reader reader(file.substr(kMagic.size()));
  std::map<std::string, std::string> metadata = read_metadata(reader);
  const Schema schema = parse_schema(metadata["avro.schema"]);
  const std::string_view sync_marker = reader.read_fixed(kSyncMarkerBytes);

  while (!reader.at_end()) {
    const std::int64_t count = reader.read_long();
    const std::string_view stored = reader.read_bytes();
    if (reader.read_fixed(kSyncMarkerBytes) != sync_marker) {
      throw_damaged("an Avro block does not end in the file's marker");
    }
    const std::string block = decompress(metadata["avro.codec"], stored);
    if (count < 0 || count > std::ssize(block)) {
      throw_damaged("an Avro block of {} bytes claims {} records", block.size(), count);
    }
    Reader records(block);
    for (std::int64_t i = 0; i < count; ++i) visit(records.read_value(schema).as<Record>());
    if (!records.at_end()) throw_damaged("an Avro block has bytes after its last record");
  }
}

}  // namespace skippr::iceberg::avro

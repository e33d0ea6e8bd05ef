#include "parquet/footer.h"

#include <cstdint>
#include <cstring>
#include <string_view>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/file_writer.h>

#include "io/arrow_status.h"
#include "parquet/pages/crc32.h"

namespace skippr {
namespace {

constexpr std::string_view kTag = "SKC1";
constexpr std::int64_t kChecksumBytes = 8;
/// A file ends with the length of its metadata, and then `PAR1`.
constexpr std::int64_t kTrailerBytes = 8;

std::string checksum_of(std::string_view footer) {
  const std::uint32_t crc = pages::crc32(footer);
  return std::string(kTag).append(reinterpret_cast<const char*>(&crc), sizeof crc);
}

}  // namespace

std::string checksummed_footer(const parquet::FileMetaData& footer) {
  constexpr std::string_view kAction = "write Parquet";
  const auto buffer = check(arrow::io::BufferOutputStream::Create(), kAction);
  parquet::WriteFileMetaData(footer, buffer.get());
  const std::string bytes = check(buffer->Finish(), kAction)->ToString();
  return checksum_of(bytes) + bytes;
}

bool has_intact_footer(arrow::io::RandomAccessFile& file, const std::string& name) {
  const std::string action = "read " + name;
  const std::int64_t size = check(file.GetSize(), action);
  const auto last = [&](std::int64_t bytes) {
    return check(file.ReadAt(size - bytes, bytes), action);
  };
  if (size < kTrailerBytes) return false;
  std::uint32_t metadata_bytes = 0;
  std::memcpy(&metadata_bytes, last(kTrailerBytes)->data(), sizeof metadata_bytes);
  const std::int64_t tail_bytes = kChecksumBytes + metadata_bytes + kTrailerBytes;
  if (size < tail_bytes) return false;
  const auto buffer = last(tail_bytes);
  const std::string_view tail(*buffer);
  return tail.starts_with(checksum_of(tail.substr(kChecksumBytes)));
}

}  // namespace skippr

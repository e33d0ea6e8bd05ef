#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "io/archive_member.h"
#include "io/byte_stream.h"

namespace skippr {

/// Bytes that is_tar() needs, after any decompression.
inline constexpr std::size_t kTarBlockBytes = 512;

bool is_tar(std::string_view head);

/// The regular files and hard links of a tar archive that has at most `max_bytes`. Of two with one
/// name the later one counts, as `tar --update` means it. An archive that lacks its end is damaged,
/// and so kSource.
std::vector<ArchiveMember> list_tar(ByteStream& archive, std::int64_t max_bytes,
                                    const std::stop_token& stop);

/// Opens what list_tar() has found, in any order. It and its streams are for one thread at a time.
class TarArchive {
 public:
  /// The file may be compressed.
  TarArchive(std::shared_ptr<arrow::io::RandomAccessFile> file, const std::string& name,
             const std::stop_token& stop);

  /// The stream may outlive the archive.
  std::unique_ptr<ByteStream> open(const MemberPlace& place) const;

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> content_;
};

}  // namespace skippr

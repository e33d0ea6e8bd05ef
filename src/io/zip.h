#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "io/archive_member.h"
#include "io/byte_stream.h"

namespace skippr {

bool is_zip(std::string_view head);

/// Faults in the content throw kSource. It and its streams are for one thread at a time.
class ZipArchive {
 public:
  explicit ZipArchive(std::shared_ptr<arrow::io::RandomAccessFile> file);

  /// Its regular files, in their stored order.
  const std::vector<ArchiveMember>& members() const;

  /// Null if there is no such member, in any case of its letters and with slashes either way.
  const ArchiveMember* find(std::string_view name) const;

  /// Null likewise, and refuses one past max_unpacked_bytes(). The stream may outlive the archive.
  /// It fails if the member outgrows its stated size, or at its end if the CRC is wrong.
  std::unique_ptr<ByteStream> open(std::string_view name) const;
  std::unique_ptr<ByteStream> open(const MemberPlace& place) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace skippr

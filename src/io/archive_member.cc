#include "io/archive_member.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace skippr {

std::int64_t max_unpacked_bytes(std::int64_t stored_bytes) {
  constexpr std::int64_t kFloor = 256 << 20;
  constexpr std::int64_t kMaxRatio = 2000;  // Twice what deflate can do.
  return std::max(kFloor, kMaxRatio * stored_bytes);
}

void throw_too_many_members() {
  throw Error(ErrorKind::kSource,
              "the archive has too many members; the limit is " + with_commas(kMaxArchiveMembers) +
                  ", with " + human_bytes(kMaxDirectoryBytes) + " for their names",
              "Unpack it, or pack its files into several archives.");
}

void throw_too_large_unpacked(std::int64_t max_bytes) {
  throw Error(ErrorKind::kSource,
              "the archive unpacks to more than " + human_bytes(max_bytes) +
                  ", which is the limit for one of its size",
              "If you trust it, unpack it yourself. If not, leave it out with `exclude`.");
}

void throw_damaged_archive(std::string_view cause) {
  throw Error(ErrorKind::kSource,
              "the archive is damaged or unfinished (" + std::string(cause) + ")",
              "Wait for its writer, get a sound copy, or leave it out with `exclude`.");
}

}  // namespace skippr

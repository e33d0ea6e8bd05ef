#include "sources/common/unpacker.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "io/read_only_file.h"
#include "io/tar.h"
#include "io/unpacked_file.h"
#include "io/zip.h"

namespace skippr {
namespace {

/// Each holds a few megabytes, and perhaps a temporary file.
constexpr std::size_t kOpenArchives = 3;

}  // namespace

Unpacker::File Unpacker::open(const Packing& packing, const std::function<File()>& open_stored,
                              const std::stop_token& stop) {
  return open_file({packing, open_stored, stop}, packing.members.size());
}

Unpacker::File Unpacker::open_file(const Request& request, std::size_t depth) {
  if (depth == 0) return buffer_reads(request.open_stored());
  const MemberPlace& place = request.packing.members[depth - 1];
  return unpacked_file(std::bind_front(open_archive(request, depth - 1).open, place), place.size,
                       request.stop);
}

const Unpacker::Archive& Unpacker::open_archive(const Request& request, std::size_t depth) {
  const Packing& packing = request.packing;
  // A worker lists nothing, so it may be asked for a later version of an archive that it has open.
  Archive archive{fmt::format("{}{}{}", packing.uri, '\0', packing.last_write)};
  for (const MemberPlace& place : packing.members | std::views::take(depth))
    archive.identity += fmt::format("{}{}", '\0', place.at);
  if (const auto open = std::ranges::find(archives_, archive.identity, &Archive::identity);
      open != archives_.end()) {
    archives_.splice(archives_.begin(), archives_, open);
    return archives_.front();
  }
  File file = open_file(request, depth);
  if (std::int64_t position = 0; is_zip(stream_file(file, position)->peek(kTarBlockBytes))) {
    archive.open = [zip = ZipArchive(file)](const MemberPlace& place) { return zip.open(place); };
  } else {
    archive.open = std::bind_front(&TarArchive::open, TarArchive(file, packing.uri, request.stop));
  }
  if (archives_.size() == kOpenArchives) archives_.pop_back();
  return archives_.emplace_front(std::move(archive));
}

}  // namespace skippr

#include "engine/files/file_index.h"

#include <algorithm>
#include <array>

namespace skippr {

void FileIndex::add(const std::string& key, const ReadPosition& position) {
  by_head_[position.head][position.bytes][position.checksum].push_back(key);
}

std::vector<FileIndex::Twins*> FileIndex::find_starts_of(FileReader& reader,
                                                         const std::stop_token& stop) {
  Candidates none;
  const auto with_head = [&](std::uint64_t head) {
    const auto found = by_head_.find(head);
    return found != by_head_.end() ? &found->second : &none;
  };
  std::array groups = {with_head(0), &none};
  std::vector<Twins*> starts;
  for (std::int64_t read = 0;;) {
    std::int64_t next = read < ReadPosition::kHeadBytes ? ReadPosition::kHeadBytes : INT64_MAX;
    for (const Candidates* group : groups) {
      if (const auto longer = group->upper_bound(read); longer != group->end()) {
        next = std::min(next, longer->first);
      }
    }
    const auto checksum = next < INT64_MAX ? reader.checksum_through(next, stop) : std::nullopt;
    if (!checksum) break;
    read = next;
    if (read == ReadPosition::kHeadBytes) groups[1] = with_head(*checksum);
    for (Candidates* group : groups) {
      const auto as_long = group->find(read);
      if (as_long == group->end()) continue;
      const auto same = as_long->second.find(*checksum);
      if (same != as_long->second.end()) starts.insert(starts.begin(), &same->second);
    }
  }
  // The known file may have been read before `encoding` was set.
  if (!reader.rewind_without_encoding()) return starts;
  // Both ways find the starts that are ASCII, and those are shorter than any other.
  std::vector<Twins*> unconverted = find_starts_of(reader, stop);
  std::erase_if(starts,
                [&](const Twins* twins) { return std::ranges::contains(unconverted, twins); });
  starts.append_range(unconverted);
  return starts;
}

}  // namespace skippr

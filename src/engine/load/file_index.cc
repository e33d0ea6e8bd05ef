#include "engine/load/file_index.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace skippr {

void FileIndex::add(const std::string& key, const ReadPosition& position) {
  by_head_[position.head][position.bytes].emplace(position.checksum, key);
}

std::vector<std::string> FileIndex::find_starts_of(FileReader& reader,
                                                   const std::stop_token& stop) const {
  const Candidates none;
  const auto with_head = [&](std::uint64_t head) {
    const auto found = by_head_.find(head);
    return found != by_head_.end() ? &found->second : &none;
  };
  std::array groups = {with_head(0), &none};
  std::vector<std::string> keys;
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
    for (const Candidates* group : groups) {
      const auto as_long = group->find(read);
      if (as_long == group->end()) continue;
      const auto [first, last] = as_long->second.equal_range(*checksum);
      keys.insert_range(keys.begin(), std::ranges::subrange(first, last) | std::views::values);
    }
  }
  return keys;
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "decode/input/file_reader.h"

namespace skippr {

/// Finds, in one pass over a file, the known files whose content it starts with.
class FileIndex {
 public:
  void add(const std::string& key, const ReadPosition& position);
  bool empty() const { return by_head_.empty(); }

  /// Their keys, the longest first. It spends `reader`, but seldom reads more than its head.
  std::vector<std::string> find_starts_of(FileReader& reader, const std::stop_token& stop) const;

 private:
  /// Keys by the count of bytes and then by their checksum.
  using Candidates = std::map<std::int64_t, std::multimap<std::uint64_t, std::string>>;

  /// By ReadPosition::head. Those under 0 may start in any way.
  std::map<std::uint64_t, Candidates> by_head_;
};

}  // namespace skippr

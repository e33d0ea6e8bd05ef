#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "decode/input/file_reader.h"

namespace skippr {

/// Finds, in one pass over a file, the known files whose content it starts with.
class FileIndex {
 public:
  /// The keys of known files that have the same content.
  using Twins = std::deque<std::string>;

  void add(const std::string& key, const ReadPosition& position);
  bool empty() const { return by_head_.empty(); }

  /// The longest first. It spends `reader`, but seldom reads more than its head.
  std::vector<Twins*> find_starts_of(FileReader& reader, const std::stop_token& stop);

 private:
  /// By the count of bytes and then by their checksum.
  using Candidates = std::map<std::int64_t, std::map<std::uint64_t, Twins>>;

  /// By ReadPosition::head. Those under 0 may start in any way.
  std::map<std::uint64_t, Candidates> by_head_;
};

}  // namespace skippr

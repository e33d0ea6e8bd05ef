// Deadletters as rows of their table, and those rows as input again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connector/source.h"
#include "decode/router.h"

namespace skippr {

class Wal;
struct Segment;

/// Deadletters from one chunk of `file`, as rows of deadletter_schema().
Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file,
                     const Chunk& chunk);

/// The same for records that no replay could decode again.
Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file);

/// A deadletter in the WAL that has been neither replayed nor retired.
struct OpenDeadletter {
  /// In its segment.
  std::int64_t row = 0;
  std::string table;
  std::string fingerprint;
  /// Its id is kUnknownFile if the deadletter is from before format version 4.
  SourceFile file;
  /// DeadletterKeys has it until a later row supersedes it.
  bool is_keyed = false;
  /// Nothing if the record was not a source's text, so that no change of config could mend it.
  std::optional<Chunk> chunk;
};

/// Open deadletters whose records are about to be read again.
struct ExpectedDeadletters {
  std::set<std::string> fingerprints;
  /// By id, the keys that their files had then, since a file may have moved.
  std::map<std::int64_t, std::set<std::string>> file_keys;

  void add(const OpenDeadletter& open);
};

/// For each, a text that is the same whenever that record of that file is refused, and would be
/// replayed alike.
std::vector<std::string> fingerprints(std::span<const Deadletter> deadletters,
                                      const SourceFile& file, const Chunk& chunk,
                                      const ExpectedDeadletters& expected);

void for_each_open_deadletter(const Wal& wal, const Segment& segment,
                              const std::function<void(OpenDeadletter)>& visit);

/// The same for all of a pipeline's, except those that the journal holds. Nothing may commit
/// meanwhile.
void for_each_open_deadletter(
    const Wal& wal, const std::string& pipeline,
    const std::function<void(const Segment&, const OpenDeadletter&)>& visit);

/// Segment::replayed with a mark for each row.
std::string marks_of(const Segment& segment);

}  // namespace skippr

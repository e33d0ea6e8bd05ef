// What `verify` asks of a sink, and what the sink keeps so that it can answer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "connector/expected_rows.h"
#include "connector/sink.h"

namespace skippr {

struct Audit {
  std::string table;
  std::stop_token stop;
};

/// Both ends belong to it.
struct CommitRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool contains(std::int64_t commit) const { return first <= commit && commit <= last; }
};

/// The rows of some commits, where a sink can tell them from the others.
struct RangeCount {
  CommitRange commits;
  std::int64_t expected = 0;
  std::int64_t found = 0;
};

/// Something that has befallen a table, and was not Skippr's doing.
struct Incident {
  /// The same each time it is found. Empty for damage, which cannot be accepted.
  std::string key;
  CommitRange commits;
  /// The rows that the table has gained by it, or lost if negative.
  std::int64_t change = 0;
  std::string description;
};

/// One table of a sink, at one moment.
struct Holdings {
  std::string where;
  /// As a reader would count them, less those of `rows_by_commit`.
  std::int64_t rows = 0;
  std::vector<Incident> incidents;
  /// Whether those include changes that leave the number of rows as it was.
  bool has_history = false;

  // From a sink with markers.
  std::optional<Marker> marker;
  std::optional<ExpectedRows> expected;
  std::vector<RangeCount> ranges;

  /// From one without, whose files are named for their commits.
  std::optional<std::map<std::int64_t, std::int64_t>> rows_by_commit;
  /// The last commit that replaced all of those files, or has begun to. 0 if none is known of.
  std::int64_t replaced_at = 0;
};

}  // namespace skippr

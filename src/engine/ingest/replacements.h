#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/ingest/committer.h"
#include "engine/ingest/deadletters.h"
#include "engine/writing_run.h"

namespace skippr {

/// Why rows may not take the place of those before them.
struct Refusal {
  Error error;
  std::string table;
  /// The file whose fault it is, if the others could be published without it.
  std::optional<std::int64_t> file;
};

/// Has a committer's rows displace earlier ones, whatever their source: tables and partitions as
/// the write policies and a full refresh say, and whatever else it is told. It retires the
/// deadletters of what they displace, and refuses a replacement that is worse than what it
/// replaces.
class Replacements {
 public:
  /// The arguments must outlive it.
  Replacements(WritingRun& run, Committer& committer, const Refresh& refresh);
  Replacements(const Replacements&) = delete;
  Replacements& operator=(const Replacements&) = delete;
  ~Replacements() { committer_.on_table = nullptr; }

  // These come before the rows. Each has the committer wait for publish().

  /// Only if the policy of the stream replaces. Throws kConfig if the refresh may not cover it.
  void expect(const std::string& stream);
  /// The `tables` are replaced even if no rows come. The `files` are read again from their start or
  /// have gone, and `rows` are those of theirs that must be taken out.
  void replace(const std::set<std::string>& tables, const std::set<std::int64_t>& files = {},
               const Provenance& rows = {});

  /// Has the replacement of these tables refused if any of their rows is not among the new ones.
  void compare_rows(const std::set<std::string>& tables) { compared_.insert_range(tables); }

  /// Empties the table as of this point among its rows.
  void truncate(const std::string& table, bool afresh = false);

  /// The same as of its next records, whose columns take the place of its own with `afresh`.
  void truncate_before_next(const std::string& table, bool afresh);

  /// How many rows the table holds, or at least has been given.
  std::int64_t rows_of(const std::string& table) const;

  /// Commits what is settled, with `progress`, unless it returns why not.
  std::vector<Refusal> publish(Commit progress = {});

  /// The ids of the files that have lost rows to the partitions that were published.
  const std::set<std::int64_t>& displaced_files() const { return displaced_files_; }

 private:
  /// Rows of one table or file, before and after.
  struct Swap {
    std::string table;
    std::optional<std::int64_t> file;
    std::int64_t before = 0;
    std::int64_t after = 0;
    std::int64_t deadletters = 0;
  };

  bool is_whole(const std::string& table) const;
  bool is_superseded(const std::string& table, std::int64_t file) const;
  void begin_table(const std::string& table);
  void await_publication();
  void for_each_open(const std::function<void(const Segment&, const OpenDeadletter&)>& visit);
  void retire_deadletters(const std::function<bool(const std::string&, std::int64_t)>& chosen);
  std::vector<Swap> find_swaps(std::vector<RowOrigin>& displaced);
  std::optional<Error> judge(const Swap& swap, std::int64_t all_deadletters) const;
  bool may_lose_rows(const std::string& table) const;
  std::optional<std::int64_t> count_loss(const Swap& swap) const;
  std::optional<Error> refuse_loss(const Swap& swap) const;
  bool revives_partitions(const std::string& table) const;

  WritingRun& run_;
  const Pipeline& pipeline_;
  Committer& committer_;
  const Refresh& refresh_;
  /// Tables that are replaced whole, and those that have had rows.
  std::set<std::string> whole_;
  std::set<std::string> begun_;
  std::set<std::string> partitioned_;
  /// See truncate_before_next().
  std::map<std::string, bool> to_truncate_;
  /// See compare_rows().
  std::set<std::string> compared_;
  std::set<std::int64_t> files_;
  Provenance file_rows_;
  std::set<std::int64_t> displaced_files_;
  /// The open ones that no replacement covers so far, without their records. They are read once
  /// something is replaced.
  std::optional<std::map<RowOrigin, std::vector<OpenDeadletter>>> unexpected_deadletters_;
};

/// Throws kConfig if `refresh` names a table that is not among `tables`.
void require_tables(const Refresh& refresh, const std::set<std::string>& tables);

/// How to have a table loaded again from its source.
std::string refresh_command(const Pipeline& pipeline, const std::string& table, bool force = false);

}  // namespace skippr

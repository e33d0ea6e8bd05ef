// Each is as small as it can be, since every call that it makes is tried with every fault.

#include <string>

#include "simulation/scenario.h"

namespace skippr::simulation {
namespace {

using enum Policy;
using enum Target;

/// From an empty disk, so every folder, the journal and the table are made under faults.
Scenario first_load(const std::string& name, Target target) {
  return Scenario(name, target)
      .start_faults()
      .sync({{"a.json", {"id=1 n=1", "!oops", "id=2 n=2"}}})
      .sync({{"b.json", {"id=3 n=3"}}});
}

/// Commits within a file: one with a new column, one with a bad record, one that widens a column.
Scenario changing_schema(const std::string& name, Target target) {
  return Scenario(name, target)
      .sync({{"a.json", {"id=1 n=1"}}})
      .commit_each_record()
      .start_faults()
      .sync({{"b.json", {"id=2 n=2 note=new", "!oops", "id=3 n=0.5"}}})
      .sync({{"c.json", {"id=4 n=4"}}});
}

/// With so little memory, the file's rows go to several segments of one commit group.
Scenario compressed_file() {
  return Scenario("commit-group", kNoSink)
      .sync({{"a.json", {"id=1"}}})
      .set("memory_limit", "16")
      .commit_each_record()
      .start_faults()
      .sync({{"b.json.gz", {"id=2", "id=3 note=new", "!oops", "id=4 n=4"}}})
      .sync({{"c.json", {"id=5"}}});
}

Scenario held_rows(const std::string& name, Target target, Policy policy) {
  return Scenario(name, target, policy)
      .start_faults()
      .serve({{"id=1 n=1", "id=2 n=2"}, {"id=1 n=3"}, {"id=3 n=4 note=new"}})
      .serve({{"id=2 n=5"}});
}

Scenario merge() {
  return Scenario("merge", kSqliteLake, kMergeByKey)
      .sync({{"a.json", {"id=1 n=1", "id=2 n=2"}}})
      .start_faults()
      .sync({{"b.json", {"id=2 n=3", "id=3 n=4", "id=3 n=5"}}})
      .sync({{"c.json", {"id=1 n=6"}}});
}

Scenario replace_table() {
  return Scenario("replace-table", kFolderLake, kReplaceTable)
      .sync({{"a.json", {"id=1", "id=2"}}})
      .start_faults()
      .sync({{"a.json", {"id=3"}}, {"b.json", {"id=4"}}})
      .sync({{"b.json", {"id=5"}}});
}

Scenario replace_partition() {
  return Scenario("replace-partition", kSqliteLake, kReplacePartition)
      .sync({{"a.json", {"id=1 part=x", "id=2 part=y"}}})
      .start_faults()
      .sync({{"b.json", {"id=3 part=y", "id=4 part=z"}}})
      .sync({{"c.json", {"id=5 part=x"}}});
}

/// One file is rewritten as another is deleted, and then a commit has nothing but a removal.
Scenario replace_files(const std::string& name, Target target) {
  return Scenario(name, target)
      .follow_files()
      .sync({{"a.json", {"id=1", "id=2"}}, {"b.json", {"id=3"}}, {"c.json", {"id=4"}}})
      .start_faults()
      .rewrite({{"a.json", {"id=5 note=new", "!oops", "id=6"}}, {"b.json", {}}})
      .rewrite({{"c.json", {}}})
      .rewrite({{"a.json", {"id=7", "id=8"}}});
}

Scenario partitioned_files() {
  return Scenario("partitioned-files", kFileSink)
      .set("transform", "{batch_partition_fields: [part]}")
      .sync({{"a.json", {"id=1 part=x"}}})
      .start_faults()
      .sync({{"b.json", {"id=2 part=x", "id=3 part=y"}}, {"c.json", {"id=4 part=y"}}})
      .sync({{"d.json", {"id=5 part=y"}}});
}

/// With so little memory each commit is large, and so has a segment for each partition. The lake
/// adopts those, into old folders and new.
Scenario split_commit() {
  return Scenario("split-commit", kFolderLake)
      .set("transform", "{batch_partition_fields: [part]}")
      .set("memory_limit", "16")
      .set("buffer_threshold_bytes", "1GiB")
      .commit_each_record()
      .sync({{"a.json.gz", {"id=1 part=x"}}})
      .start_faults()
      .sync({{"b.json.gz", {"id=2 part=y", "id=3 part=x note=new", "id=4 part=y"}}})
      .sync({{"c.json.gz", {"id=5 part=y"}}});
}

/// One round rewrites a file that has lost rows, expires snapshots and empties the trash. The next
/// sweeps up whatever the faults left.
Scenario upkeep() {
  return Scenario("upkeep", kFolderLake, kMergeByKey)
      .sync({{"a.json", {"id=1 n=1", "id=2 n=2"}}})
      .days_later(6)
      .sync({{"b.json", {"id=3 n=3"}}})
      .days_later(6)
      .start_faults()
      .sync({{"c.json", {"id=1 n=4"}}})
      .days_later(6)
      .sync({{"d.json", {"id=4 n=5"}}});
}

Scenario retype(const std::string& name, Target target) {
  return Scenario(name, target)
      .sync({{"a.json", {"id=1 n=1"}}, {"b.json", {"id=2 n=2"}}})
      .start_faults()
      .make_column_text("n")
      .sync({{"c.json", {"id=3 n=three"}}});
}

Scenario rename() {
  return Scenario("rename", kFolderLake)
      .sync({{"a.json", {"id=1 n=1"}}})
      .start_faults()
      .rename_column("n", "count")
      .sync({{"b.json", {"id=2 count=2"}}});
}

Scenario replay() {
  return Scenario("replay", kFileSink)
      .set("on_schema_change", "deadletter")
      .sync({{"a.json", {"id=1"}}})
      .sync({{"b.json", {"id=2", "!id=3 note=new"}}, {"c.json", {"!id=4 note=too", "!oops"}}})
      .set("on_schema_change", "evolve")
      .start_faults()
      .replay()
      .replay();
}

}  // namespace

std::vector<Scenario> all_scenarios() {
  return {
      first_load("first-load-lake", kSqliteLake),
      first_load("first-load-files", kFileSink),
      changing_schema("schema-wal", kNoSink),
      changing_schema("schema-lake", kFolderLake),
      compressed_file(),
      held_rows("held-rows-wal", kNoSink, kAppend),
      held_rows("held-rows-lake", kFolderLake, kMergeByKey),
      merge(),
      replace_table(),
      replace_partition(),
      replace_files("replace-files-wal", kNoSink),
      replace_files("replace-files-lake", kSqliteLake),
      partitioned_files(),
      split_commit(),
      upkeep(),
      retype("retype-wal", kNoSink),
      retype("retype-lake", kSqliteLake),
      rename(),
      replay(),
  };
}

}  // namespace skippr::simulation

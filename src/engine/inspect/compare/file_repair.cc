#include "engine/inspect/compare/file_repair.h"

#include <utility>
#include <vector>

#include "engine/files/file_run.h"
#include "engine/files/loaded_rows.h"
#include "engine/files/loader.h"
#include "engine/ingest/replacements.h"
#include "engine/ingest/starting_schemas.h"

namespace skippr {

void reload_files(WritingRun& run, const std::set<std::int64_t>& ids) {
  const Pipeline& pipeline = run.pipeline;
  std::vector<SourceFile> listed =
      list_files(pipeline, run.hooks.stop, [&] { return run.wal.positions(); });
  extend_declarations(run.rules, listed, run.wal.state());
  Inventory inventory = take_inventory(pipeline, run.wal.state(), std::move(listed),
                                       run.wal.positions(), run.hooks.stop);
  LoadedRows loaded(pipeline, run.wal.state(), std::bind_front(&Wal::provenance, &run.wal),
                    inventory);
  std::vector<SourceFile> files;
  std::set<std::int64_t> reloaded;
  SourcePositions starts;
  Provenance rows;
  for (const auto& [file, state, record] : inventory.files) {
    if (!ids.contains(file.id) || state != FileState::kSame || !loaded.can_take_out(record) ||
        loaded.has_overwritten(record)) {
      continue;
    }
    files.push_back(file);
    reloaded.insert(file.id);
    rows.insert_range(loaded.of_file(file.id));
    starts[file.key].cursor = to_cursor(
        {.id = record.id, .stream = record.stream, .stream_by_path = record.stream_by_path});
  }
  if (files.empty()) return;
  run.commit_from(stored_schemas(run.wal.state(), run.rules), [&](Committer& committer) {
    const Refresh nothing_else;
    Replacements replacements(run, committer, nothing_else);
    replacements.replace({}, reloaded, rows);
    // A file that has moved must not stay known by its old path as well.
    committer.settle({.positions = std::move(inventory.updates)});
    if (!Loader(pipeline, files, starts, run.pool, committer, run.hooks).run(run.report).empty()) {
      return;
    }
    for (const Refusal& refusal : replacements.publish())
      run.report.failures.push_back(refusal.error);
  });
}

}  // namespace skippr

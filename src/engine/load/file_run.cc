#include "engine/load/file_run.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "base/text.h"
#include "engine/load/file_plan.h"
#include "engine/load/loader.h"
#include "engine/load/replacements.h"
#include "engine/load/starting_schemas.h"
#include "engine/settings_check.h"
#include "engine/reload_guard.h"
#include "engine/spread/driver.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

constexpr std::size_t kNamedFiles = 5;

/// The stored schemas, unless they are refreshed, and sampled ones for the other tables of `files`.
Schemas starting_schemas(WritingRun& run, const Refresh& refresh, std::span<const SourceFile> files,
                         const SourcePositions& ledger) {
  const Pipeline& pipeline = run.pipeline;
  const WalState nothing;
  const WalState& known = refresh.is_full ? nothing : run.wal.state();
  Schemas schemas = stored_schemas(known, pipeline.rules);
  for (auto& [name, schema] :
       run.workers != nullptr ? sample_on_workers(run, known, files, ledger)
                              : sample_schemas(pipeline, known, files, ledger, run.hooks.stop)) {
    if (!schemas.contains(name)) check_namespace_count(schemas.size() + 1, pipeline.rules.limits);
    schemas[name] = std::move(schema);
  }
  return schemas;
}

/// Settles every file that can be loaded, and notes in the run's report those that cannot. Returns
/// the ids of those.
std::vector<std::int64_t> read_files(WritingRun& run, Committer& committer,
                                     std::span<const SourceFile> files,
                                     const SourcePositions& starts) {
  if (run.workers != nullptr) return load_on_workers(run, committer, files, starts);
  return Loader(run.pipeline, files, starts, run.pool, committer, run.hooks).run(run.report);
}

void add_files(WritingRun& run, const FilePlan& plan, SourcePositions updates, const Refresh& refresh) {
  const auto add = [&](Committer& committer) {
    committer.settle({.positions = std::move(updates)});
    try {
      read_files(run, committer, plan.added, plan.starts);
    } catch (const Error& error) {
      // A continuous run that is asked to end finishes the commit in hand.
      if (error.kind() != ErrorKind::kInterrupted || !run.must_end()) throw;
      committer.discard();
    }
    committer.commit();
  };
  run.commit_from(starting_schemas(run, refresh, plan.added, plan.starts), add);
}

void warn_of_displaced(const std::set<std::int64_t>& ids, const Inventory& inventory,
                       const Logger& log) {
  std::vector<std::string> files;
  for (const ListedFile& listed : inventory.files) {
    if (ids.contains(listed.file.id)) files.push_back(display_name(listed.file));
  }
  for (const auto& [key, record] : inventory.gone) {
    if (record.id != kNoFile && ids.contains(record.id)) files.push_back(key);
  }
  if (files.empty()) return;
  if (const std::size_t count = files.size(); count > kNamedFiles) {
    files.resize(kNamedFiles);
    files.push_back(counted(count - kNamedFiles, "other file"));
  }
  log.warn("replace_partition displaced rows that came from {}", fmt::join(files, ", "));
}

/// Returns the ids of the files that kept it from being published, or kNoFile if none did alone.
std::set<std::int64_t> try_to_replace(WritingRun& run, const FileReplacement& plan,
                                      const SourcePositions& starts, const Inventory& inventory,
                                      const Refresh& refresh) {
  std::set<std::int64_t> at_fault;
  const auto load = [&](Committer& committer) {
    Replacements replacements(run, committer, refresh);
    for (const std::string& table : plan.tables) replacements.replace_table(table);
    replacements.replace_files(plan.ids, plan.rows);
    at_fault.insert_range(read_files(run, committer, plan.files, starts));
    if (!at_fault.empty()) {
      if (!plan.is_separable)
        run.pipeline.runtime.log.warn(
            "nothing is replaced until every file of its table can be read");
      return;
    }
    Commit progress;
    if (run.pipeline.rules.for_table(plan.group).policy == WritePolicy::kReplaceTable) {
      progress.positions = mirror_mark(plan.group, plan.files, committer.positions());
    }
    for (const std::string& key : plan.forgotten) progress.positions.try_emplace(key);
    for (const auto& [error, id] : replacements.publish(std::move(progress))) {
      const auto file = std::ranges::find(plan.files, id, &SourceFile::id);
      run.report.failures.push_back(file != plan.files.end() ? error.at(display_name(*file))
                                                             : error);
      at_fault.insert(id.value_or(kNoFile));
    }
    warn_of_displaced(replacements.displaced_files(), inventory, run.pipeline.runtime.log);
  };
  const std::pair loaded(run.report.files, run.report.bytes);
  run.commit_from(starting_schemas(run, refresh, plan.files, starts), load);
  if (!at_fault.empty()) std::tie(run.report.files, run.report.bytes) = loaded;
  return at_fault;
}

void replace(WritingRun& run, FileReplacement plan, const SourcePositions& starts,
             const Inventory& inventory, const Refresh& refresh) {
  do {
    const std::set<std::int64_t> at_fault = try_to_replace(run, plan, starts, inventory, refresh);
    if (at_fault.empty() || !plan.is_separable || at_fault.contains(kNoFile)) return;
    std::erase_if(plan.files, [&](const SourceFile& file) { return at_fault.contains(file.id); });
    std::erase_if(plan.ids, [&](std::int64_t id) { return at_fault.contains(id); });
    std::erase_if(plan.rows,
                  [&](const auto& entry) { return at_fault.contains(entry.first.file); });
  } while (!plan.files.empty() || !plan.forgotten.empty());
}

/// Two files that are both there both load, which may not be what the user had in mind.
void warn_of_twins(WritingRun& run, const Inventory& inventory) {
  const SourcePositions positions = run.wal.positions();
  std::map<std::pair<std::int64_t, std::uint64_t>, const ListedFile*> by_content;
  std::size_t count = 0;
  for (const ListedFile& listed : inventory.files) {
    const auto position = positions.find(listed.file.key);
    const auto record =
        position == positions.end() ? std::nullopt : parse_file_record(position->second.cursor);
    if (!record || !record->has_records) continue;
    const auto [first, is_first] =
        by_content.try_emplace({record->position.bytes, record->position.checksum}, &listed);
    const bool is_news =
        listed.state != FileState::kSame || first->second->state != FileState::kSame;
    if (is_first || !is_news || ++count > kNamedFiles) continue;
    run.pipeline.runtime.log.warn("{} and {} are identical, and both were loaded",
                                  display_name(first->second->file), display_name(listed.file));
  }
  if (count > kNamedFiles) {
    run.pipeline.runtime.log.warn("so were {} with the content of another",
                                  counted(count - kNamedFiles, "more file"));
  }
}

void check_refreshed_tables(const WritingRun& run, const Inventory& inventory,
                            const Refresh& refresh) {
  std::set<std::string> tables(std::from_range, run.wal.state().tables | std::views::keys);
  for (const ListedFile& listed : inventory.files) tables.insert(listed.file.stream);
  require_tables(refresh, tables);
}

}  // namespace

std::vector<SourceFile> list_files(const Pipeline& pipeline, const std::stop_token& stop) {
  std::vector<SourceFile> files = pipeline.source->list_all(stop);
  if (std::ranges::all_of(files, [](const SourceFile& file) { return file.size == 0; }))
    pipeline.runtime.log.warn("the source of {} has no files to read", pipeline.name);
  return files;
}

void extend_declarations(Pipeline& pipeline, std::span<const SourceFile> files,
                         const WalState& wal) {
  auto loaded = files | std::views::filter([](const SourceFile& file) { return file.size > 0; });
  if (loaded.empty() || !pipeline.rules.transform.namespace_fields.empty()) return;
  const std::string& stream = loaded.front().stream;
  const bool alone =
      std::ranges::all_of(loaded, [&](const SourceFile& file) { return file.stream == stream; }) &&
      std::ranges::all_of(wal.tables, [&](const auto& table) {
        return table.first == stream || is_deadletter_table(table.first);
      });
  for (DeclaredColumn& column : pipeline.rules.every_table.declared) column.always |= alone;
}

void load_files(WritingRun& run, std::vector<SourceFile> listed, const Refresh& refresh) {
  check_table_names(run.pipeline, listed, run.wal.state());
  extend_declarations(run.pipeline, listed, run.wal.state());
  SourcePositions positions = run.wal.positions();
  Inventory inventory =
      take_inventory(run.pipeline, run.wal.state(), std::move(listed), positions, run.hooks.stop);
  check_refreshed_tables(run, inventory, refresh);
  for (const auto& [key, position] : inventory.updates) positions[key] = position;
  FilePlan plan = plan_files(run, inventory, positions, refresh);
  positions = {};
  run.report.failures.append_range(inventory.failures);
  run.report.failures.append_range(plan.failures);
  run.report.failures.append_range(withhold_reloads(run.pipeline, run.wal, plan.added));
  run.report.files_waiting += inventory.files_waiting;

  const std::int64_t files_before = run.report.files;
  add_files(run, plan, std::move(inventory.updates), refresh);
  for (FileReplacement& replacement : plan.replacements) {
    if (!run.must_end()) replace(run, std::move(replacement), plan.starts, inventory, refresh);
  }
  if (run.report.files > files_before) warn_of_twins(run, inventory);
}

}  // namespace skippr

#include "engine/load/file_run.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "engine/load/loader.h"
#include "engine/load/partition_ledger.h"
#include "engine/load/replacement.h"
#include "engine/load/starting_schemas.h"
#include "engine/reload_guard.h"
#include "engine/spread/driver.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

constexpr std::size_t kNamedFiles = 5;

/// The schemas that `known` has, and sampled ones for the other tables of `files`.
Schemas starting_schemas(WritingRun& run, const WalState& known, std::span<const SourceFile> files,
                         const SourcePositions& ledger) {
  const Pipeline& pipeline = run.pipeline;
  Schemas schemas = stored_schemas(known, pipeline.rules);
  for (auto& [name, schema] :
       run.workers != nullptr ? sample_on_workers(run, known, files, ledger)
                              : sample_schemas(pipeline, known, files, ledger, run.hooks.stop)) {
    if (!schemas.contains(name)) check_namespace_count(schemas.size() + 1, pipeline.rules.limits);
    schemas[name] = std::move(schema);
  }
  return schemas;
}

/// Settles every file that can be loaded, and notes in the run's report those that cannot.
void read_files(WritingRun& run, Committer& committer, std::span<const SourceFile> files,
                const SourcePositions& ledger, PartitionLedger& partitions) {
  if (run.workers != nullptr) {
    load_on_workers(run, committer, files, ledger, partitions);
    return;
  }
  committer.on_rows = std::bind_front(&PartitionLedger::note, &partitions);
  Loader(run.pipeline, files, ledger, run.pool, committer, run.hooks).run(run.report);
}

void add_files(WritingRun& run, Committer& committer, std::span<const SourceFile> files,
               const SourcePositions& ledger) {
  PartitionLedger none(run.pipeline.rules);
  try {
    read_files(run, committer, files, ledger, none);
  } catch (const Error& error) {
    // A continuous run that is asked to end finishes the commit in hand.
    if (error.kind() != ErrorKind::kInterrupted || !run.must_end()) throw;
    committer.discard();
  }
  committer.commit();
}

void warn_of_displaced(std::vector<std::string> files, const Logger& log) {
  if (files.empty()) return;
  if (const std::size_t count = files.size(); count > kNamedFiles) {
    files.resize(kNamedFiles);
    files.push_back(counted(count - kNamedFiles, "other file"));
  }
  log.warn("replace_partition displaced rows that came from {}", fmt::join(files, ", "));
}

/// Loads files in full as one commit, which displaces what their tables held.
class Replacer {
 public:
  Replacer(WritingRun& run, std::span<const SourceFile> files, const SourcePositions& ledger,
           Refresh refresh)
      : run_(run),
        rules_(run.pipeline.rules),
        files_(files),
        ledger_(ledger),
        afresh_(refresh == Refresh::kFull),
        partitions_(rules_) {}

  void run() {
    const SourcePositions from_the_start;
    const WalState nothing;
    const std::size_t failures = run_.report.failures.size();
    run_.commit_from(
        starting_schemas(run_, afresh_ ? nothing : run_.wal.state(), files_, from_the_start),
        [&](Committer& committer) {
          committer.make_atomic();
          committer.on_table = std::bind_front(&Replacer::note, this, std::ref(committer));
          read_files(run_, committer, files_, from_the_start, partitions_);
          if (run_.report.failures.size() == failures) {
            close(committer);
            committer.commit();
          } else {
            run_.pipeline.runtime.log.warn("nothing is replaced until every file can be read");
          }
        });
    warn_of_displaced(std::move(displaced_), run_.pipeline.runtime.log);
  }

 private:
  bool is_replaced_whole(const std::string& table) const {
    return afresh_ || rules_.for_table(table).policy == WritePolicy::kReplaceTable;
  }

  void note(Committer& committer, const std::string& table) {
    if (!seen_.insert(table).second) return;
    if (is_replaced_whole(table)) {
      committer.replace_table(table, afresh_);
    } else {
      committer.replace_partitions(table);
    }
  }

  void close(Committer& committer) {
    for (const std::string& table : tables_fed_by(files_, run_.wal.state(), rules_)) {
      if (is_replaced_whole(table) && seen_.insert(table).second) committer.replace_table(table);
    }
    Commit progress;
    progress.positions = mirror_marks(files_, committer.positions(), rules_);
    auto [entries, displaced] = partitions_.apply_to(ledger_);
    progress.positions.merge(entries);
    if (!afresh_) displaced_ = std::move(displaced);
    if (afresh_ && std::ranges::all_of(run_.wal.state().tables, [&](const auto& table) {
          return is_deadletter_table(table.first) || seen_.contains(table.first);
        })) {
      // No row of a file that has gone is left, so it must load if it comes back.
      for (const auto& [key, position] : ledger_) {
        if (!committer.positions().contains(key)) progress.positions.try_emplace(key);
      }
    }
    committer.settle(std::move(progress));
  }

  WritingRun& run_;
  const DecodeRules& rules_;
  std::span<const SourceFile> files_;
  const SourcePositions& ledger_;
  bool afresh_;
  PartitionLedger partitions_;
  std::set<std::string> seen_;
  std::vector<std::string> displaced_;
};

}  // namespace

std::vector<SourceFile> list_files(const Pipeline& pipeline, const std::stop_token& stop) {
  std::vector<SourceFile> files = pipeline.source->list(stop);
  if (files.empty())
    pipeline.runtime.log.warn("the source of {} has no files to read", pipeline.name);
  return files;
}

void extend_declarations(Pipeline& pipeline, std::span<const SourceFile> files,
                         const WalState& wal) {
  if (files.empty() || !pipeline.rules.transform.namespace_fields.empty()) return;
  const std::string& stream = files.front().stream;
  const bool alone =
      std::ranges::all_of(files, [&](const SourceFile& file) { return file.stream == stream; }) &&
      std::ranges::all_of(wal.tables, [&](const auto& table) {
        return table.first == stream || is_deadletter_table(table.first);
      });
  for (DeclaredColumn& column : pipeline.rules.every_table.declared) column.always |= alone;
}

void load_files(WritingRun& run, std::vector<SourceFile> listed, Refresh refresh) {
  extend_declarations(run.pipeline, listed, run.wal.state());
  const SourcePositions ledger = run.wal.positions();
  FilePlan plan;
  if (refresh == Refresh::kFull) {
    plan.replacing = std::move(listed);
  } else {
    plan = plan_files(run.pipeline, std::move(listed), ledger, run.hooks.stop);
    run.report.failures.append_range(withhold_reloads(run.pipeline, run.wal, plan.added));
    run.commit_from(starting_schemas(run, run.wal.state(), plan.added, ledger),
                    [&](Committer& committer) {
                      committer.settle({.positions = std::move(plan.touched)});
                      add_files(run, committer, plan.added, ledger);
                    });
  }
  if (!plan.replacing.empty()) Replacer(run, plan.replacing, ledger, refresh).run();
}

}  // namespace skippr

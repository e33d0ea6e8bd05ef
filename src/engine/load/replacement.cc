#include "engine/load/replacement.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/checksum.h"
#include "engine/decode_rules.h"
#include "engine/load/feed.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using Files = std::vector<SourceFile>;

/// Files that feed the same tables, by their stream. Under `namespace_fields` that is all of them,
/// and they go by no name.
std::map<std::string, Files> group_by_tables(std::span<const SourceFile> files,
                                             const DecodeRules& rules) {
  std::map<std::string, Files> groups;
  for (const SourceFile& file : files) {
    groups[rules.transform.namespace_fields.empty() ? file.stream : ""].push_back(file);
  }
  return groups;
}

std::string mirror_key(const std::string& group) { return "skippr://mirror/" + group; }

SourcePosition fingerprint(const Files& files, const SourcePositions& positions) {
  Checksum sum;
  for (const SourceFile& file : files) {
    const auto known = positions.find(file.key);
    sum.update(
        fmt::format("{}\n{}\n", file.key, known == positions.end() ? "" : known->second.cursor));
  }
  return {.cursor = fmt::format("{:016x}", sum.digest())};
}

}  // namespace

FilePlan plan_files(const Pipeline& pipeline, std::vector<SourceFile> listed,
                    const SourcePositions& ledger, const std::stop_token& stop) {
  const DecodeRules& rules = pipeline.rules;
  FilePlan plan;
  const auto kept = std::ranges::stable_partition(listed, [&](const SourceFile& file) {
    return replaces(rules.for_table(file.stream).policy);
  });
  plan.added =
      unread_files({std::move_iterator(kept.begin()), std::move_iterator(kept.end())}, ledger);
  listed.erase(kept.begin(), kept.end());

  for (auto& [name, files] : group_by_tables(listed, rules)) {
    Files changed = unread_files(files, ledger);
    std::erase_if(changed, [&](const SourceFile& file) {
      if (!is_fully_read(*pipeline.source, file, ledger, rules.limits, stop)) return false;
      const SourcePosition& known = ledger.find(file.key)->second;
      if (known.version != file.version) plan.touched[file.key] = {file.version, known.cursor};
      return true;
    });
    if (rules.for_table(name).policy == WritePolicy::kReplaceTable) {
      const auto mirrored = ledger.find(mirror_key(name));
      if (!changed.empty() || mirrored == ledger.end() ||
          mirrored->second != fingerprint(files, ledger)) {
        changed = std::move(files);
      }
    }
    std::ranges::move(changed, std::back_inserter(plan.replacing));
  }
  return plan;
}

std::vector<std::string> tables_fed_by(std::span<const SourceFile> files, const WalState& known,
                                       const DecodeRules& rules) {
  const auto groups = group_by_tables(files, rules);
  std::vector<std::string> tables;
  for (const auto& [name, table] : known.tables) {
    if (!is_deadletter_table(name) && (groups.contains(name) || groups.contains(""))) {
      tables.push_back(name);
    }
  }
  return tables;
}

SourcePositions mirror_marks(std::span<const SourceFile> files, const SourcePositions& positions,
                             const DecodeRules& rules) {
  SourcePositions marks;
  for (const auto& [name, group] : group_by_tables(files, rules)) {
    if (rules.for_table(name).policy != WritePolicy::kReplaceTable) continue;
    marks[mirror_key(name)] = fingerprint(group, positions);
  }
  return marks;
}

}  // namespace skippr

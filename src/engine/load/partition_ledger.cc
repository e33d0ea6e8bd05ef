#include "engine/load/partition_ledger.h"

#include <algorithm>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/text.h"
#include "connector/arrange/sort_keys.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

constexpr std::string_view kPrefix = "skippr://partitions/";

SourcePosition entry_for(const auto& partitions) {
  return {.cursor = fmt::to_string(fmt::join(partitions, " "))};
}

}  // namespace

void PartitionLedger::note(const std::string& table, const Schema& schema,
                           std::span<const Rows> batches, const SourceFile& file) {
  if (rules_.for_table(table).policy != WritePolicy::kReplacePartition) return;
  // Layouts go by field id, and these rows have none yet.
  const Schema numbered = next_version({}, schema);
  const auto columns = arrow_schema(numbered);
  const RowLayout layout = resolve_layout(numbered, table, rules_);
  for (const Rows& batch : batches) {
    const auto keys =
        encode_keys(*project(*batch, columns, {FieldMatch::By::kName}), layout.partition);
    std::set<std::string_view> distinct;
    for (std::int64_t row = 0; row < keys->length(); ++row) distinct.insert(keys->GetView(row));
    for (const std::string_view key : distinct) {
      partitions_[file.key].insert(
          fmt::format("{:x}", Checksum::of(fmt::format("{}/{}", table, key))));
    }
  }
}

PartitionLedger::Outcome PartitionLedger::apply_to(const SourcePositions& ledger) const {
  Outcome outcome;
  std::set<std::string> replaced;
  for (const auto& [file, partitions] : partitions_) {
    replaced.insert(partitions.begin(), partitions.end());
    if (!file.empty()) outcome.entries[std::string(kPrefix) + file] = entry_for(partitions);
  }
  for (const auto& [key, entry] : ledger) {
    if (!key.starts_with(kPrefix) || outcome.entries.contains(key)) continue;
    std::vector<std::string> left = split(entry.cursor, ' ');
    if (std::erase_if(left, [&](const auto& hash) { return replaced.contains(hash); }) == 0)
      continue;
    outcome.entries[key] = entry_for(left);
    outcome.displaced.push_back(key.substr(kPrefix.size()));
  }
  std::ranges::sort(outcome.displaced);
  return outcome;
}

}  // namespace skippr

#include "engine/deliver/rejected_rows.h"

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/text.h"
#include "engine/ingest/deadletters.h"
#include "io/arrow_text.h"
#include "parquet/reader.h"
#include "schema/names.h"
#include "store/object_store.h"
#include "wal/commit_group.h"
#include "wal/deadletter_table.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// Reads the rejected rows back from their segment, and passes them on a batch at a time.
void read_back(const Segment& segment, std::span<const RejectedRow> rejected,
               const WalFolder& folder, const std::function<void(Rows)>& take) {
  ParquetReader reader = folder.read(segment);
  const std::string name = folder.name_of(segment);
  const std::string uri = folder.segments().bucket() ? name : file_uri(name);
  std::int64_t first = 0;
  while (const Rows rows = rejected.empty() ? nullptr : reader.next()) {
    std::vector<Deadletter> deadletters;
    for (; !rejected.empty() && rejected[0].row < first + rows->num_rows();
         rejected = rejected.subspan(1)) {
      const auto& [row, reason] = rejected[0];
      std::string record;
      append_json_lines(record, *rows->Slice(row - first, 1));
      record.pop_back();
      deadletters.push_back({.table = segment.table,
                             .record = std::move(record),
                             .failure = Failure{failure::kRejectedBySink, reason},
                             .line = row + 1,
                             .position = row});
    }
    first += rows->num_rows();
    if (deadletters.empty()) continue;
    take(deadletter_rows(deadletters, {.key = segment.file, .uri = uri}));
  }
}

}  // namespace

bool keeps_rejected_rows(const Pipeline& pipeline) {
  return pipeline.deadletter_sink != nullptr || pipeline.source_traits.has_remote_senders;
}

Error kept_in_the_wal(const Tally& rejected, const Pipeline& pipeline) {
  return {
      ErrorKind::kSource,
      fmt::format("the sink cannot hold {}, such as {}",
                  counted(rejected.counts.deadlettered, "record"), rejected.examples.front()),
      fmt::format(
          "The WAL keeps them as rows of {}. Add a deadletter_sink to have them delivered there.",
          sql_table_name(pipeline.name, deadletter_table(pipeline.name)))};
}

Tally record_delivery(const Pipeline& pipeline, Wal& wal, Sink& sink,
                      std::span<const Segment> segments, std::int64_t through) {
  const std::string table = segments.front().table;
  const bool keeps = keeps_rejected_rows(pipeline) && !is_deadletter_table(table);
  Tally tally;
  std::optional<CommitGroup> group;
  for (const Segment& segment : segments) {
    const std::vector<RejectedRow> rejected = sink.rejected_rows(segment);
    tally.counts.deadlettered += std::ssize(rejected);
    for (const RejectedRow& row : rejected) {
      if (tally.examples.size() == Tally::kMaxExamples) break;
      tally.examples.push_back(fmt::format("{}: {}", table, row.reason));
    }
    if (!keeps || rejected.empty()) continue;
    if (!group) group.emplace(wal, nullptr, pipeline.settings.memory_limit);
    read_back(segment, rejected, wal.folder(), [&](Rows rows) {
      group->write(deadletter_table(pipeline.name), deadletter_schema(), {&rows, 1});
    });
  }
  if (group) {
    group->close({.delivered = {{table, through}}});
  } else {
    wal.mark_delivered(table, through);
  }
  return tally;
}

}  // namespace skippr

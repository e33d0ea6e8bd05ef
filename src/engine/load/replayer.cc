#include "engine/load/replayer.h"

#include <utility>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "engine/load/deadletters.h"
#include "engine/load/feed.h"
#include "io/parquet_reader.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// Whether anything came of the record. If not, `left` says why.
bool offer(std::optional<Resubmission> again, const Pipeline& pipeline, Committer& committer,
           Tally& left) {
  Tally failed{.counts = RecordCounts{.read = 1, .deadlettered = 1}};
  if (again) {
    if (const auto* csv = std::get_if<std::shared_ptr<const CsvLayout>>(&again->chunk.content)) {
      auto layout = std::make_shared<CsvLayout>(**csv);
      if (pipeline.source) layout->null_values = pipeline.source->rules().read.csv.null_values;
      again->chunk.content = std::move(layout);
    }
    DecodedChunk decoded =
        decode_chunk(again->chunk, again->file.stream, *committer.schemas(), pipeline.rules);
    const auto& deadletters = decoded.routing.deadletters;
    // A broken line can frame differently by itself, and a part of it must not pass for a record.
    const bool is_one_record =
        decoded.routing.read == 1 ||
        (!again->chunk.unwrapped && !pipeline.rules.transform.record_path.empty());
    if (is_one_record && std::ssize(deadletters) < decoded.routing.read) {
      return committer.add(std::move(decoded), again->file, again->chunk);
    }
    if (!deadletters.empty()) {
      failed.examples = {fmt::format("{}:{}: {}", display_name(again->file), deadletters[0].line,
                                     deadletters[0].failure.reason)};
    }
  }
  left.append(std::move(failed));
  return false;
}

}  // namespace

Tally replay_deadletters(const Pipeline& pipeline, const Wal& wal, Committer& committer,
                         const std::stop_token& stop) {
  Tally left;
  const auto table = wal.state().tables.find(deadletter_table(pipeline.name));
  if (table == wal.state().tables.end()) return left;
  // A copy, because commits replace the state.
  for (const Segment& segment : std::vector(table->second.segments)) {
    std::string marks =
        segment.replayed.empty() ? std::string(segment.rows, '0') : segment.replayed;
    if (!marks.contains('0')) continue;
    const std::string marks_before = marks;
    wal.folder().verify(segment);
    ParquetReader reader = wal.folder().read(segment);
    auto mark = marks.begin();
    while (const Rows batch = reader.next()) {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++mark) {
        throw_if_stopped(stop);
        if (*mark == '0' && offer(resubmit(*batch, row), pipeline, committer, left)) *mark = '1';
      }
    }
    if (marks == marks_before) continue;
    Commit progress;
    progress.replayed[segment.file] = std::move(marks);
    committer.settle(std::move(progress));
  }
  return left;
}

}  // namespace skippr

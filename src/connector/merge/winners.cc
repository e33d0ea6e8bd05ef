#include "connector/merge/winners.h"

#include <algorithm>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include "base/checksum.h"
#include "base/stop.h"
#include "io/object_store.h"
#include "io/parquet_reader.h"

namespace skippr {
namespace {

constexpr std::int64_t kIndexShare = 4;
constexpr std::int64_t kMinIndexBytes = 256 << 10;

/// However long they are, so that a share cannot shrink for ever.
constexpr std::size_t kMinIndexKeys = 8;

/// The keys whose 32-bit hashes are in a range.
struct Share {
  static constexpr std::uint64_t kAll = std::uint64_t{1} << 32;

  std::uint64_t first = 0;
  std::uint64_t width = kAll;

  bool contains(std::string_view key) const {
    return width == kAll || (Checksum::of(key) % kAll) - first < width;
  }
};

/// Indexes one share of the keys. Gives up, and returns false, if they outgrow `budget`. The losers
/// found until then have lost all the same.
bool fill(MergeIndex& index, Share share, std::int64_t budget, const KeyedSegments& batch,
          std::vector<RowSet>& losers, const std::stop_token& stop) {
  const auto lose = [&](std::optional<BatchRow> loser) {
    if (loser) losers[loser->segment].insert(loser->row);
  };
  const auto visit = [&](const arrow::RecordBatch& rows, BatchRow first) {
    const auto extracted = batch.columns.extract(rows, batch.match);
    const auto keys = batch.columns.keys(*extracted);
    const auto versions = batch.columns.versions(*extracted);
    const auto kinds =
        std::dynamic_pointer_cast<arrow::StringArray>(column_by_id(rows, batch.mutation));
    for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
      const std::string_view key = keys->GetView(row);
      if (!share.contains(key)) continue;
      const BatchRow place{first.segment, first.row + row};
      if (kinds && (*kinds)[row] == change_column::kDelete) {
        lose(index.add_delete(key));
        lose(place);
      } else {
        lose(index.add_row(key, versions->GetView(row), place));
      }
      if (index.bytes() > budget && index.size() > kMinIndexKeys && share.width > 1) return false;
    }
    return true;
  };
  return batch.read(visit, stop);
}

}  // namespace

bool KeyedSegments::read(const Visitor& visit, const std::stop_token& stop) const {
  std::vector<int> ids = columns.source_ids(match);
  ids.push_back(mutation);
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    const std::filesystem::path path = folder.path_of(segments[segment]);
    ParquetReader reader(open_local_file(path), path);
    reader.select_fields(ids);
    for (BatchRow first{segment}; const auto rows = reader.next(); first.row += rows->num_rows()) {
      throw_if_stopped(stop);
      if (!visit(*rows, first)) return false;
    }
  }
  return true;
}

std::vector<RowSet> find_losers(const KeyedSegments& batch, const Workspace& workspace,
                                const std::function<void(MergeIndex&)>& challenge) {
  const std::int64_t budget = std::max(workspace.memory_limit / kIndexShare, kMinIndexBytes);
  std::vector<RowSet> losers(batch.segments.size());
  for (Share share; share.first < Share::kAll;) {
    MergeIndex index;
    if (!fill(index, share, budget, batch, losers, workspace.stop)) {
      share.width /= 2;
      continue;
    }
    if (challenge) {
      challenge(index);
      for (const BatchRow loser : index.outranked()) losers[loser.segment].insert(loser.row);
    }
    share.first += share.width;
  }
  return losers;
}

}  // namespace skippr

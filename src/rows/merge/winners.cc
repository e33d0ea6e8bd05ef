#include "rows/merge/winners.h"

#include <algorithm>
#include <bit>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>

#include "base/checksum.h"
#include "base/stop.h"
#include "parquet/reader.h"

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

std::shared_ptr<arrow::StringArray> mutations_of(const arrow::RecordBatch& rows,
                                                 const KeyedSegments& batch) {
  return std::dynamic_pointer_cast<arrow::StringArray>(column_by_id(rows, batch.mutation));
}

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
    const auto kinds = mutations_of(rows, batch);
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

/// A set of hashes that takes a fixed amount of memory.
class Fingerprints {
 public:
  static constexpr std::int64_t kBytesPerKey = 12;

  explicit Fingerprints(std::int64_t keys)
      : slots_((keys * kBytesPerKey / sizeof(std::uint64_t)) + kSpare) {}

  /// False if one of them was there already, or there is no room.
  bool add(std::span<const std::uint64_t> hashes) {
    count_ += hashes.size();
    if (count_ >= slots_.size()) return false;
    for (std::size_t index = 0; index < hashes.size(); ++index) {
      if (index + kAhead < hashes.size()) __builtin_prefetch(&slots_[home(hashes[index + kAhead])]);
      const std::uint64_t mark = hashes[index] | 1;  // 0 is an empty slot.
      std::size_t place = home(hashes[index]);
      for (; slots_[place] != 0; place = place + 1 < slots_.size() ? place + 1 : 0) {
        if (slots_[place] == mark) return false;
      }
      slots_[place] = mark;
    }
    return true;
  }

 private:
  static constexpr std::size_t kSpare = 64;
  static constexpr std::size_t kAhead = 16;

  std::size_t home(std::uint64_t hash) const { return ((hash >> 32) * slots_.size()) >> 32; }

  std::vector<std::uint64_t> slots_;
  std::size_t count_ = 0;
};

/// True only if the batch has no delete and no key twice, like the copy of a table. Telling that
/// takes a fraction of an index's time and memory.
bool has_no_loser(const KeyedSegments& batch, std::int64_t budget, const std::stop_token& stop) {
  const std::int64_t all_rows = count_rows(batch.segments);
  const auto shares =
      std::bit_ceil(static_cast<std::uint64_t>(all_rows * Fingerprints::kBytesPerKey / budget) + 1);
  std::vector<std::uint64_t> hashes;
  for (std::uint64_t share = 0; share < shares; ++share) {
    Fingerprints seen(all_rows / static_cast<std::int64_t>(shares));
    const auto visit = [&](const arrow::RecordBatch& rows, BatchRow /*first*/) {
      const auto keys = batch.columns.keys(*batch.columns.extract(rows, batch.match));
      const auto kinds = mutations_of(rows, batch);
      hashes.clear();
      for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
        if (kinds && (*kinds)[row] == change_column::kDelete) return false;
        const std::uint64_t hash = Checksum::of(keys->GetView(row));
        if ((hash & (shares - 1)) == share) hashes.push_back(hash);
      }
      return seen.add(hashes);
    };
    if (!batch.read(visit, stop)) return false;
  }
  return true;
}

}  // namespace

bool KeyedSegments::read(const Visitor& visit, const std::stop_token& stop) const {
  std::vector<int> ids = columns.source_ids(match);
  ids.push_back(mutation);
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    ParquetReader reader = folder.read(segments[segment]);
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
  if (!challenge && has_no_loser(batch, budget, workspace.stop)) return losers;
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

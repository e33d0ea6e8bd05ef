#include "engine/inspect/compare/digest_set.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

namespace skippr {
namespace {

constexpr int kBucketBits = 16;
constexpr int kPartitionBits = 7;
constexpr std::size_t kBucketsPerPartition = 1 << (kBucketBits - kPartitionBits);
/// Its vectors may have twice the room that they use.
constexpr std::int64_t kMemoryShare = 32;
constexpr std::size_t kLeastHeld = 1 << 14;
constexpr std::int64_t kWordsPerRow = sizeof(RowDigest) / sizeof(std::uint64_t);

std::size_t bucket_of(std::uint64_t key) { return key >> (64 - kBucketBits); }

std::shared_ptr<arrow::Schema> spill_schema() {
  return arrow::schema({arrow::field("words", arrow::uint64())});
}

/// Sorts `rows`, and joins those that differ only in their place.
void sort_and_join(std::vector<EqualRows>& rows) {
  const auto identity = [](const EqualRows& each) {
    return std::tuple(each.last.key, each.last.values, each.last.origin);
  };
  std::ranges::sort(
      rows, {}, [&](const EqualRows& each) { return std::pair(identity(each), each.last.place); });
  std::size_t kept = 0;
  for (EqualRows later : rows) {
    if (kept > 0 && identity(rows[kept - 1]) == identity(later)) {
      const EqualRows& earlier = rows[--kept];
      later.previous_place = std::max(later.previous_place, earlier.last.place);
      later.count += earlier.count;
    }
    rows[kept++] = later;
  }
  rows.resize(kept);
}

/// Takes the rows of `key` off the end of `rows`, which is sorted.
std::span<EqualRows> take_key(std::span<EqualRows>& rows, std::uint64_t key) {
  std::size_t others = rows.size();
  while (others > 0 && rows[others - 1].last.key == key) --others;
  return std::exchange(rows, rows.first(others)).subspan(others);
}

/// Takes up to `most` equal rows off the end of `rows`.
EqualRows take_last(std::span<EqualRows>& rows,
                    std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  EqualRows& rest = rows.back();
  const EqualRows taken{rest.last, rest.previous_place, std::min(most, rest.count)};
  rest.last.place = rest.previous_place;
  rest.count -= taken.count;
  if (rest.count == 0) rows = rows.first(rows.size() - 1);
  return taken;
}

void pair_rows(std::span<EqualRows> source, std::span<EqualRows> mirror, KeyMismatch& found) {
  found.matched.clear();
  found.only_source.clear();
  found.only_mirror.clear();
  const auto is_ahead = [](std::span<const EqualRows> rows, std::span<const EqualRows> others) {
    return !rows.empty() && (others.empty() || rows.back().last.values > others.back().last.values);
  };
  while (!source.empty() || !mirror.empty()) {
    if (is_ahead(source, mirror)) {
      found.only_source.push_back(take_last(source));
    } else if (is_ahead(mirror, source)) {
      found.only_mirror.push_back(take_last(mirror));
    } else {
      found.matched.push_back(take_last(source, mirror.back().count));
      take_last(mirror, found.matched.back().count);
    }
  }
}

void compare_sorted(std::span<EqualRows> source, std::span<EqualRows> mirror,
                    const std::function<void(const KeyMismatch&)>& visit) {
  const auto last_key = [](std::span<const EqualRows> rows) {
    return rows.empty() ? 0 : rows.back().last.key;
  };
  KeyMismatch found;
  while (!source.empty() || !mirror.empty()) {
    found.key = std::max(last_key(source), last_key(mirror));
    pair_rows(take_key(source, found.key), take_key(mirror, found.key), found);
    if (!found.only_source.empty() || !found.only_mirror.empty()) visit(found);
  }
}

}  // namespace

std::int64_t count_rows(std::span<const EqualRows> rows) {
  std::int64_t count = 0;
  for (const EqualRows& each : rows) count += each.count;
  return count;
}

DigestSet::DigestSet(std::int64_t memory_limit)
    : most_held_(std::max(memory_limit / kMemoryShare / sizeof(RowDigest), kLeastHeld)),
      sums_(1 << kBucketBits),
      partitions_(1 << kPartitionBits) {}

void DigestSet::add(std::span<const RowDigest> rows) {
  for (RowDigest row : rows) {
    row.place = static_cast<std::uint32_t>(size_++);
    const std::size_t bucket = bucket_of(row.key);
    sums_[bucket] += row.values;
    Partition& partition = partitions_[bucket / kBucketsPerPartition];
    partition.held.push_back(row);
    ++partition.size;
    if (++held_ == most_held_) spill();
  }
}

void DigestSet::spill() {
  if (!file_) file_.emplace(folder_.emplace().path());
  for (Partition& partition : partitions_) {
    if (partition.held.empty()) continue;
    const std::int64_t words = std::ssize(partition.held) * kWordsPerRow;
    const auto column =
        std::make_shared<arrow::UInt64Array>(words, arrow::Buffer::Wrap(partition.held));
    partition.spilled.push_back(
        file_->write(*arrow::RecordBatch::Make(spill_schema(), words, arrow::ArrayVector{column})));
    // Equal rows all go to one partition, which must not keep that much room.
    partition.held.clear();
    if (partition.held.capacity() > 2 * most_held_ / partitions_.size())
      partition.held.shrink_to_fit();
  }
  held_ = 0;
}

std::vector<EqualRows> DigestSet::load_sorted(
    std::size_t partition, const std::function<bool(std::uint64_t)>& is_wanted) const {
  std::vector<EqualRows> rows;
  std::size_t next_join = kLeastHeld;
  const auto take = [&](std::span<const RowDigest> some) {
    for (const RowDigest& row : some) {
      if (is_wanted(row.key)) rows.push_back({row});
      if (rows.size() < next_join) continue;
      sort_and_join(rows);
      next_join = std::max(next_join, 2 * rows.size());
    }
  };
  for (const SpillFile::Block& block : partitions_[partition].spilled) {
    const auto words = file_->read(block)->column_data(0);
    take({words->GetValues<RowDigest>(1), static_cast<std::size_t>(words->length / kWordsPerRow)});
  }
  take(partitions_[partition].held);
  sort_and_join(rows);
  return rows;
}

void DigestSet::compare(const DigestSet& mirror,
                        const std::function<void(const KeyMismatch&)>& visit) const {
  for (std::size_t partition = 0; partition < partitions_.size(); ++partition) {
    std::size_t differing = 0;
    for (std::size_t index = 0; index < kBucketsPerPartition; ++index) {
      const std::size_t bucket = (partition * kBucketsPerPartition) + index;
      differing += sums_[bucket] != mirror.sums_[bucket] ? 1 : 0;
    }
    if (differing == 0) continue;
    const std::size_t rows = partitions_[partition].size + mirror.partitions_[partition].size;
    const std::size_t passes = 1 + (rows * differing / kBucketsPerPartition / most_held_);
    for (std::size_t pass = 0; pass < passes; ++pass) {
      const auto is_wanted = [&](std::uint64_t key) {
        return sums_[bucket_of(key)] != mirror.sums_[bucket_of(key)] && key % passes == pass;
      };
      std::vector<EqualRows> ours = load_sorted(partition, is_wanted);
      std::vector<EqualRows> theirs = mirror.load_sorted(partition, is_wanted);
      compare_sorted(ours, theirs, visit);
    }
  }
}

}  // namespace skippr

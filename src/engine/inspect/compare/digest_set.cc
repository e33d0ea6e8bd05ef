#include "engine/inspect/compare/digest_set.h"

#include <algorithm>
#include <tuple>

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

/// Takes the rows of `key` off the end of `rows`, which is sorted.
std::span<const RowDigest> take_key(std::span<const RowDigest>& rows, std::uint64_t key) {
  std::size_t others = rows.size();
  while (others > 0 && rows[others - 1].key == key) --others;
  return std::exchange(rows, rows.first(others)).subspan(others);
}

void pair_rows(std::span<const RowDigest> source, std::span<const RowDigest> mirror,
               KeyMismatch& found) {
  found.matched.clear();
  found.only_source.clear();
  found.only_mirror.clear();
  while (!source.empty() || !mirror.empty()) {
    const bool in_source =
        !source.empty() && (mirror.empty() || source.back().values >= mirror.back().values);
    const bool in_mirror =
        !mirror.empty() && (source.empty() || mirror.back().values >= source.back().values);
    if (in_source) {
      (in_mirror ? found.matched : found.only_source).push_back(source.back());
    } else {
      found.only_mirror.push_back(mirror.back());
    }
    if (in_source) source = source.first(source.size() - 1);
    if (in_mirror) mirror = mirror.first(mirror.size() - 1);
  }
}

void compare_sorted(std::span<const RowDigest> source, std::span<const RowDigest> mirror,
                    const std::function<void(const KeyMismatch&)>& visit) {
  const auto last_key = [](std::span<const RowDigest> rows) {
    return rows.empty() ? 0 : rows.back().key;
  };
  KeyMismatch found;
  while (!source.empty() || !mirror.empty()) {
    found.key = std::max(last_key(source), last_key(mirror));
    pair_rows(take_key(source, found.key), take_key(mirror, found.key), found);
    if (!found.only_source.empty() || !found.only_mirror.empty()) visit(found);
  }
}

}  // namespace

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
  if (!file_) file_.emplace(folder_.emplace().path(), spill_schema());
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

std::vector<RowDigest> DigestSet::load_sorted(
    std::size_t partition, const std::function<bool(std::uint64_t)>& is_wanted) const {
  std::vector<RowDigest> rows;
  const auto take = [&](std::span<const RowDigest> some) {
    std::ranges::copy_if(some, std::back_inserter(rows), is_wanted, &RowDigest::key);
  };
  for (const SpillFile::Block block : partitions_[partition].spilled) {
    const auto words = file_->read(block)->column_data(0);
    take({words->GetValues<RowDigest>(1), static_cast<std::size_t>(words->length / kWordsPerRow)});
  }
  take(partitions_[partition].held);
  std::ranges::sort(rows, {}, [](const RowDigest& row) {
    return std::tuple(row.key, row.values, row.origin, row.place);
  });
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
    const std::size_t passes = 1 + (rows * differing / kBucketsPerPartition / (2 * most_held_));
    for (std::size_t pass = 0; pass < passes; ++pass) {
      const auto is_wanted = [&](std::uint64_t key) {
        return sums_[bucket_of(key)] != mirror.sums_[bucket_of(key)] && key % passes == pass;
      };
      compare_sorted(load_sorted(partition, is_wanted), mirror.load_sorted(partition, is_wanted),
                     visit);
    }
  }
}

}  // namespace skippr

#include "rows/sort/external_sorter.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "base/stop.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "rows/sort/sort_keys.h"

namespace skippr {
namespace {

/// One buffer fills while sorting holds another, at worst twice. The upper limit keeps a column
/// within Arrow's 32-bit offsets.
constexpr std::int64_t kBufferShare = 16;
constexpr std::int64_t kMinBufferBytes = 256 << 10;
constexpr std::int64_t kMaxBufferBytes = 512 << 20;

/// Runs merged at once. One block of each fills the buffer.
constexpr std::size_t kFanIn = 32;
/// A last merge that only splits rows seldom copies them, so it has room for more runs.
constexpr std::size_t kSplittingFanIn = 2 * kFanIn;
/// Fewer rows are copied sooner than they could be passed on as a batch of their own.
constexpr std::int64_t kRowsWorthABatch = 64;

/// The column of encoded keys has an id that Iceberg keeps from every table.
constexpr int kKeysId = std::numeric_limits<int>::max();

/// What an array costs besides its buffers. It is most of the memory when batches are tiny.
constexpr std::int64_t kArrayOverheadBytes = 700;

/// The part of a run that a merge has yet to take.
struct Cursor {
  std::span<const SpillFile::Block> unread;
  SortedRows rows;

  std::string_view last_key() const { return rows.last_key(); }
};

/// Takes from every cursor the rows that no unread row can precede, which is all of one at least.
std::vector<SortedRows> take_ready_rows(std::vector<Cursor>& cursors) {
  const auto lowest = std::ranges::min_element(cursors, {}, &Cursor::last_key);
  const std::string bound(lowest->last_key());
  std::vector<SortedRows> ready;
  for (auto cursor = cursors.begin(); cursor != cursors.end(); ++cursor) {
    // The lowest run may go on with the same key, and those rows come before a later run's.
    const std::int64_t count = cursor->rows.count_while(
        [&](std::string_view key) { return cursor <= lowest ? key <= bound : key < bound; });
    if (count > 0) ready.push_back(cursor->rows.take(count));
  }
  return ready;
}

/// Judges by the first key of each part.
bool many_rows_share_keys(std::span<const SortedRows> parts) {
  std::int64_t rows = 0;
  for (const SortedRows& part : parts) {
    rows += part.count_while(std::bind_front(std::equal_to(), part.first_key()));
  }
  return parts.size() == 1 || rows >= std::ssize(parts) * kRowsWorthABatch;
}

/// Merges without copying a row, which pays while many rows share each key.
void interleave(std::vector<SortedRows> parts, const auto& emit) {
  while (parts.size() > 1) {
    const std::string key(std::ranges::min(parts | std::views::transform(&SortedRows::first_key)));
    for (SortedRows& part : parts) {
      if (part.first_key() != key) continue;
      emit(part.take(part.count_while(std::bind_front(std::equal_to(), key))));
    }
    std::erase_if(parts, std::mem_fn(&SortedRows::empty));
  }
  if (!parts.empty()) emit(parts.front());
}

/// Counts the nulls that columns share once for each, since sorting spells them out.
std::int64_t count_bytes(const arrow::RecordBatch& batch) {
  return check(arrow::util::ReferencedBufferSize(batch), "sort rows") +
         (batch.num_columns() * kArrayOverheadBytes);
}

SortedRows sort_together(std::vector<SortedRows> parts) {
  arrow::RecordBatchVector batches;
  for (const SortedRows& part : std::exchange(parts, {})) batches.push_back(part.with_keys());
  return SortedRows::sort(std::move(batches));
}

}  // namespace

ExternalSorter::ExternalSorter(const RowLayout& layout, std::int64_t memory_limit,
                               std::filesystem::path spill_folder, std::stop_token stop)
    : keys_(layout.partition),
      partition_keys_(keys_.size()),
      buffer_limit_(std::clamp(memory_limit / kBufferShare, kMinBufferBytes, kMaxBufferBytes)),
      spill_folder_(std::move(spill_folder)),
      stop_(std::move(stop)) {
  keys_.insert(keys_.end(), layout.order.begin(), layout.order.end());
}

void ExternalSorter::add(const arrow::RecordBatch& batch) {
  if (batch.num_rows() == 0) return;
  if (buffered_bytes_ >= buffer_limit_) begin_spill();
  if (!schema_ || !schema_->Equals(*batch.schema())) change_schema(batch.schema());
  arrow::ArrayDataVector columns = batch.column_data();
  columns.push_back(encode_keys(batch, keys_)->data());
  buffer_.push_back(arrow::RecordBatch::Make(keyed_schema_, batch.num_rows(), std::move(columns)));
  buffered_bytes_ += count_bytes(*buffer_.back());
}

/// Rows that have been spilled are projected when they are read.
void ExternalSorter::change_schema(std::shared_ptr<arrow::Schema> schema) {
  schema_ = std::move(schema);
  const auto keys = with_field_id(*arrow::field("", arrow::large_binary()), kKeysId);
  keyed_schema_ = check(schema_->AddField(schema_->num_fields(), keys), "sort rows");
  buffered_bytes_ = 0;
  for (auto& batch : buffer_) {
    batch = project(*batch, keyed_schema_, {});
    buffered_bytes_ += count_bytes(*batch);
  }
}

void ExternalSorter::finish(const Consumer& consume) && {
  std::optional<std::string> partition;
  const auto in_partition = [&](std::string_view key) {
    return partition && key.starts_with(*partition);
  };
  const auto split = [&](SortedRows rest) {
    while (!rest.empty()) {
      throw_if_stopped(stop_);
      const bool opens = !in_partition(rest.first_key());
      if (opens) {
        const auto first = SortedRows(rest).take(1).with_keys();
        partition = encode_keys(*first, std::span(keys_).first(partition_keys_))->GetString(0);
      }
      const SortedRows rows =
          rest.take(std::min(rows_per_block(rest), rest.count_while(in_partition)));
      consume({rows.without_keys(schema_), rows.bytes(), opens});
    }
  };
  if (!spilled_) {
    if (!buffer_.empty()) split(SortedRows::sort(std::move(buffer_)));
    return;
  }
  spill();
  while (runs_.size() > (has_order() ? kFanIn : kSplittingFanIn)) reduce_runs();
  merge(runs_, [&](std::vector<SortedRows> ready) {
    if (!has_order() && many_rows_share_keys(ready)) return interleave(std::move(ready), split);
    split(sort_together(std::move(ready)));
  });
  spilled_.reset();  // That takes a while, in which the consumer's threads can finish.
}

void ExternalSorter::spill() {
  if (!buffer_.empty()) begin_spill();
  finish_spill();
}

void ExternalSorter::begin_spill() {
  finish_spill();
  if (!spilled_) spilled_ = std::make_unique<SpillFile>(spill_folder_);
  spilling_ = std::async(std::launch::async, [this, full = std::exchange(buffer_, {})]() mutable {
    Run run;
    extend(run, *spilled_, SortedRows::sort(std::move(full)));
    return run;
  });
  spilling_bytes_ = std::exchange(buffered_bytes_, 0);
}

void ExternalSorter::finish_spill() {
  if (spilling_.valid()) runs_.push_back(spilling_.get());
  spilling_bytes_ = 0;
}

void ExternalSorter::reduce_runs() {
  auto merged = std::make_unique<SpillFile>(spill_folder_);
  std::vector<Run> longer;
  for (const auto group : runs_ | std::views::chunk(kFanIn)) {
    Run& run = longer.emplace_back();
    merge(group, [&](std::vector<SortedRows> ready) {
      extend(run, *merged, sort_together(std::move(ready)));
    });
  }
  spilled_ = std::move(merged);
  runs_ = std::move(longer);
}

void ExternalSorter::merge(std::span<const Run> runs,
                           const std::function<void(std::vector<SortedRows>)>& take) const {
  std::vector<Cursor> cursors(runs.begin(), runs.end());
  while (true) {
    std::erase_if(cursors, [](const Cursor& c) { return c.rows.empty() && c.unread.empty(); });
    if (cursors.empty()) return;
    for (Cursor& cursor : cursors) {
      if (!cursor.rows.empty()) continue;
      auto rows = spilled_->read(cursor.unread.front());
      if (cursor.unread.front().schema != keyed_schema_) rows = project(*rows, keyed_schema_, {});
      cursor.rows = SortedRows(std::move(rows));
      cursor.unread = cursor.unread.subspan(1);
    }
    take(take_ready_rows(cursors));
  }
}

std::int64_t ExternalSorter::rows_per_block(const SortedRows& rows) const {
  const std::int64_t blocks = rows.bytes() / (buffer_limit_ / std::int64_t{kFanIn});
  return blocks <= 1 ? rows.size() : (rows.size() + blocks - 1) / blocks;
}

void ExternalSorter::extend(Run& run, SpillFile& file, SortedRows rows) const {
  for (const std::int64_t count = rows_per_block(rows); !rows.empty();) {
    throw_if_stopped(stop_);
    run.push_back(file.write(*rows.take(count).with_keys()));
  }
}

}  // namespace skippr

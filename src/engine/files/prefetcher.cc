#include "engine/files/prefetcher.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/stop.h"
#include "engine/pipeline.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

/// Of the memory limit, for all batches.
constexpr std::size_t kPrefetchShare = 8;
/// A task stops at this many times a batch's usual size, and leaves the rest for its turn.
constexpr std::size_t kMaxOvershoot = 2;
/// One is being taken from while the next is read.
constexpr std::size_t kLeastBatches = 2;
constexpr std::size_t kMaxBatchFiles = 128;

}  // namespace

Prefetcher::Prefetcher(const FeedContext& context, std::span<const SourceFile> files,
                       ThreadPool& pool, const LoadSettings& settings)
    : context_(context), files_(files), pool_(pool) {
  const std::size_t share =
      static_cast<std::size_t>(settings.memory_limit) / (kPrefetchShare * kMaxOvershoot);
  batch_bytes_ = std::clamp<std::size_t>(share / kLeastBatches, 1, settings.chunk_bytes);
  max_batches_ = std::clamp<std::size_t>(share / batch_bytes_, kLeastBatches, pool.size() + 1);
}

Prefetcher::~Prefetcher() {
  for (const Batch& batch : batches_) {
    if (batch.task.valid()) batch.task.wait();
  }
}

std::unique_ptr<PieceReader> Prefetcher::take(const SourceFile& file, std::size_t chunk_bytes) {
  while (true) {
    while (!files_.empty() && batches_.size() < max_batches_ &&
           (batches_.empty() || !batches_.back().ends_at_source)) {
      start_batch(chunk_bytes);
    }
    Batch& batch = batches_.front();
    if (batch.task.valid()) expansion_ = batch.task.get();
    std::unique_ptr<PieceReader> reader = std::move(batch.readers.front());
    batch.readers.pop_front();
    if (batch.readers.empty()) batches_.pop_front();
    reader->work_on(pool_);
    if (&reader->file() == &file) return reader;
  }
}

void Prefetcher::start_batch(std::size_t chunk_bytes) {
  Batch& batch = batches_.emplace_back();
  fetch_into(batch);
  if (batch.ends_at_source && batch.readers.size() == 1) return;
  const auto read = [&batch, chunk_bytes, memory = kMaxOvershoot * batch_bytes_] {
    return batch.read(chunk_bytes, memory);
  };
  if (batches_.size() == 1) {
    expansion_ = read();  // It is wanted now, and a task would wait behind others.
  } else {
    batch.task = pool_.submit(read);
  }
}

void Prefetcher::fetch_into(Batch& batch) {
  // Batches start small, since a sample may want only the first few files.
  const std::size_t max_files = std::clamp<std::size_t>(fetched_files_ / 4, 1, kMaxBatchFiles);
  double bytes = 0;
  while (!files_.empty() && !batch.ends_at_source && batch.readers.size() < max_files &&
         bytes < static_cast<double>(batch_bytes_)) {
    throw_if_stopped(context_.stop);
    const SourceFile& file = files_.front();
    files_ = files_.subspan(1);
    PieceReader& reader =
        *batch.readers.emplace_back(std::make_unique<PieceReader>(context_, file));
    batch.ends_at_source = !is_small(file) || !reader.fetch();
    bytes += static_cast<double>(file.size) * expansion_;
    ++fetched_files_;
  }
}

/// A pipe has no key and no final size. A sheet's size is not that of its workbook.
bool Prefetcher::is_small(const SourceFile& file) const {
  return file.size > 0 && std::cmp_less_equal(file.size, batch_bytes_ / 2) && !file.key.empty() &&
         (!file.packing || file.packing->sheet.empty());
}

/// Returns the memory that a stored byte came to take, and at least 1.
double Prefetcher::Batch::read(std::size_t chunk_bytes, std::size_t memory) {
  std::size_t taken = 0;
  std::int64_t stored = 0;
  for (const auto& reader : readers | std::views::take(readers.size() - (ends_at_source ? 1 : 0))) {
    if (taken >= memory) break;
    taken += reader->read_ahead(chunk_bytes, memory - taken);
    stored += reader->file().size;
  }
  return std::max(1.0, static_cast<double>(taken) / static_cast<double>(stored));
}

}  // namespace skippr

#include "sql/segment_checks.h"

#include <future>
#include <optional>
#include <vector>

#include <arrow/io/interfaces.h>

#include "io/arrow_status.h"
#include "io/thread_pool.h"
#include "parquet/footer.h"
#include "wal/segment_store.h"

namespace skippr::sql {
namespace {

// Hashing this much takes some milliseconds, or a few requests.
constexpr std::int64_t kHashedBytesOnDisk = 64 << 20;
constexpr std::int64_t kHashedBytesInBucket = 8 << 20;
constexpr int kRemoteCheckers = 16;

bool can_be_checked_by_page(const Segment& segment, const WalFolder& folder) {
  const auto file = folder.open(segment);
  const std::string name = folder.name_of(segment);
  return check(file->GetSize(), "read " + name) == segment.bytes && has_intact_footer(*file, name);
}

}  // namespace

void check_segments(std::span<const Segment> segments, const WalFolder& folder) {
  const bool is_remote = folder.segments().bucket() != nullptr;
  std::int64_t budget = is_remote ? kHashedBytesInBucket : kHashedBytesOnDisk;
  std::optional<ThreadPool> pool;
  if (is_remote && segments.size() > 1) pool.emplace(kRemoteCheckers);
  std::vector<std::future<void>> checks;
  for (const Segment& segment : segments) {
    budget -= segment.bytes;
    const auto task = [&segment, &folder, is_cheap = budget >= 0] {
      if (is_cheap || !can_be_checked_by_page(segment, folder)) folder.verify(segment);
    };
    checks.push_back(pool ? pool->submit(task) : std::async(std::launch::deferred, task));
  }
  for (std::future<void>& outcome : checks) outcome.get();
}

}  // namespace skippr::sql

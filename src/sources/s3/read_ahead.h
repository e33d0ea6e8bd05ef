#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "io/thread_pool.h"
#include "store/s3/bucket.h"

namespace skippr {

/// Reads objects through a window of blocks that are fetched concurrently. The window follows
/// whoever reads an object from its start, and runs on into the objects that come next. A read
/// outside it, as of a Parquet footer, is a request of its own. For one thread at a time.
class ReadAhead {
 public:
  /// The window holds about `budget` bytes at most, or 1 MiB if that is more.
  ReadAhead(aws::S3Address address, std::int64_t budget, std::stop_token stop);
  ~ReadAhead() { bucket_.cancel(); }

  aws::S3Bucket& bucket() { return bucket_; }

  /// Names the objects that will be opened, in order. None may be empty.
  void plan(std::vector<aws::S3Object> objects);

  /// Names the one object that will be opened, and has the window keep to a range of it.
  void plan_range(aws::S3Object object, std::int64_t begin, std::int64_t end);

  /// The file must not outlive this object.
  std::shared_ptr<arrow::io::RandomAccessFile> open(aws::S3Object object);

 private:
  class File;

  /// A byte of an object of the plan.
  struct Spot {
    std::size_t object = 0;
    std::int64_t offset = 0;

    bool operator==(const Spot&) const = default;
  };

  struct Block {
    Spot start;
    std::int64_t size = 0;
    std::shared_future<std::string> bytes;
    /// A fetch that has not begun when this goes is skipped.
    std::shared_ptr<const aws::S3Object> wanted;

    std::int64_t end() const { return start.offset + size; }
  };

  /// Copies the first bytes of the range, at least one, and returns their count.
  std::int64_t read_some(const aws::S3Object& object, std::int64_t offset, std::int64_t size,
                         char* out);
  void slide();

  aws::S3Bucket bucket_;
  std::int64_t budget_;
  std::int64_t block_bytes_;
  std::vector<aws::S3Object> plan_;
  /// Of each object of the plan.
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  /// Consecutive blocks, which end at `unfetched_`.
  std::deque<Block> window_;
  std::int64_t window_bytes_ = 0;
  Spot unfetched_;
  /// The open object has been read without a gap up to here.
  Spot frontier_;
  std::int64_t read_since_plan_ = 0;
  ThreadPool pool_;
};

}  // namespace skippr

#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "store/bucket.h"

namespace skippr {

/// Makes writers that together keep to the limits. Thread-safe.
class Uploader {
 public:
  explicit Uploader(const UploadLimits& limits) : limits_(limits) {}

  /// As ObjectStore::create(). A dropped or failed writer aborts its upload.
  std::unique_ptr<FileWriter> create(BucketPlace place);

 private:
  class Turn;
  class Writer;

  UploadLimits limits_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  int requests_in_flight_ = 0;
  std::int64_t bytes_in_flight_ = 0;
};

}  // namespace skippr

#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "store/s3/place.h"
#include "store/s3/store.h"

namespace skippr::aws {

/// Makes writers that together keep to the limits. Thread-safe.
class S3Uploader {
 public:
  explicit S3Uploader(const UploadLimits& limits) : limits_(limits) {}

  /// As ObjectStore::create(). The writer must not outlive this object.
  std::unique_ptr<FileWriter> create(S3Place place);

 private:
  class Turn;
  class Writer;

  UploadLimits limits_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  int requests_in_flight_ = 0;
  std::int64_t bytes_in_flight_ = 0;
};

}  // namespace skippr::aws

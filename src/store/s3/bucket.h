#pragma once

#include <memory>
#include <string>

#include "store/open_store.h"

namespace skippr::aws {

/// A bucket in S3 or a store like it. Requests follow the bucket to its region.
std::shared_ptr<Bucket> open_s3_bucket(const std::string& name, const StoreOptions& options);

inline constexpr BucketService kS3{.name = "S3",
                                   .scheme = "s3",
                                   .alias = "s3a",
                                   .write_permission = "s3:PutObject",
                                   .open = open_s3_bucket};

}  // namespace skippr::aws

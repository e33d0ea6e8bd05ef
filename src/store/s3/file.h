#pragma once

#include <memory>

#include <arrow/io/type_fwd.h>

#include "store/s3/place.h"

namespace skippr::aws {

/// The object's current version, or null if there is none. Small reads are served from a few cached
/// blocks, so a small object costs one request in all.
std::shared_ptr<arrow::io::RandomAccessFile> open_s3_file(S3Place place);

}  // namespace skippr::aws

// Data files that other machines encode. See connector/remote/remote_encoder.h.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connector/remote/remote_encoder.h"
#include "connector/sink.h"
#include "iceberg/data_file.h"
#include "iceberg/schema.h"
#include "io/projection.h"
#include "rows/sort/workspace.h"
#include "sinks/lake/write/pending_files.h"
#include "sinks/lake/write/segment_files.h"

namespace skippr {

/// Has the delivery's remote encoder make data files of `runs`, and puts those into `pending`. No
/// file has rows of two runs.
std::vector<iceberg::DataFile> encode_remotely(const Delivery& delivery, const FileShape& shape,
                                               std::span<const SegmentRun> runs,
                                               const FieldMatch& match, PendingFiles& pending);

/// Runs one job of that.
EncodedFiles encode_for_lake(std::string_view job, const WalFolder& folder,
                             const Workspace& workspace);

}  // namespace skippr

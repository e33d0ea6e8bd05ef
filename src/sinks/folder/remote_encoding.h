// Files of a folder sink that other machines encode. See connector/remote/remote_encoder.h.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "connector/remote/remote_encoder.h"
#include "connector/sink.h"
#include "rows/sort/workspace.h"
#include "sinks/folder/segment_copier.h"

namespace skippr {

/// Does what a SegmentCopier would with `segments`, by the delivery's remote encoder.
std::set<HivePartition> encode_remotely(const Delivery& delivery, const CopyTarget& target,
                                        std::span<const Segment> segments, ObjectStore& store,
                                        WindowSize uploads);

/// Runs one job of that.
EncodedFiles encode_for_folder(std::string_view job, const WalFolder& folder,
                               const Workspace& workspace);

}  // namespace skippr

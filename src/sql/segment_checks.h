#pragma once

#include <span>

#include "wal/wal_folder.h"

namespace skippr::sql {

/// Readies one table's segments for a query, and throws kCorruptState at a damaged one.
///
/// To hash them all could cost far more than the query, so only the first are. Of the others, this
/// checks the size and the footer, and the query checks each page as it decompresses it. A segment
/// from before there were such checksums is always hashed.
void check_segments(std::span<const Segment> segments, const WalFolder& folder);

}  // namespace skippr::sql

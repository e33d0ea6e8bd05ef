#pragma once

#include <cstdint>
#include <span>

#include "connector/sink.h"
#include "engine/ingest/pending.h"
#include "engine/pipeline.h"
#include "wal/wal.h"

namespace skippr {

/// Whether the rows that the sink rejects become deadletters in the WAL. Those whose senders have
/// been told that they are stored do so even with no deadletter sink.
bool keeps_rejected_rows(const Pipeline& pipeline);

/// The failure that tells of such rows, where there is no deadletter sink.
Error kept_in_the_wal(const Tally& rejected, const Pipeline& pipeline);

/// Records that `sink` has had `segments`, all of one table, and with them every commit up to
/// `through`. The rows that it left out become deadletters in the same journal transaction, so a
/// crash can neither lose nor double them; the result tells of those. This may commit, which ends
/// the life of references into the WAL's state.
Tally record_delivery(const Pipeline& pipeline, Wal& wal, Sink& sink,
                      std::span<const Segment> segments, std::int64_t through);

}  // namespace skippr

// RESET and DROP forget how far the source was read, but leave the sink as it is. This keeps the
// next run from appending the source to the rows that it gave before.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "engine/pipeline.h"
#include "wal/wal.h"

namespace skippr {

/// Comes before Wal::reset(). The guard of a table ends when it is replaced, or is found empty.
void guard_against_reloads(const Pipeline& pipeline, Wal& wal);

/// Throws if reading `stream` would double the rows of a table. Not for a full refresh. The
/// source must have declared the stream's policy, if it does that.
void refuse_reload(const Pipeline& pipeline, const DecodeRules& rules, Wal& wal,
                   const std::string& stream);

/// Whether the sink may have rows of `table` from before DROP PIPELINE, whose columns are
/// forgotten.
bool was_dropped(const WalState& wal, const std::string& table);

/// Whether a table that `stream` may feed has rows, in the WAL or in the sink. Printed rows do not
/// count.
bool has_earlier_rows(const Pipeline& pipeline, const WalState& wal, const std::string& stream);

/// The same as refuse_reload(), for files. Takes those that must not be read out of `files`, and
/// says why.
std::vector<Error> withhold_reloads(const Pipeline& pipeline, const DecodeRules& rules, Wal& wal,
                                    std::vector<SourceFile>& files);

}  // namespace skippr

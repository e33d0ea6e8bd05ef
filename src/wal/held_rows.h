// A trickle of small commits must not leave a file each, so the journal holds their rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <arrow/type_fwd.h>

#include "wal/journal.h"

namespace skippr {

class CommitTarget;

/// `rows` have the table's field ids.
HeldRows hold_rows(std::string table, const arrow::RecordBatch& rows);

/// All that the journal holds of `table`, under its current schema. Null if there is nothing.
std::shared_ptr<arrow::RecordBatch> read_held_rows(const WalState& wal, const std::string& table);

/// Throws kCorruptState if any fail their checksum.
void check_held_rows(std::span<const HeldRows> held);

std::int64_t count_bytes(std::span<const HeldRows> held);

/// Whether a WAL that is never reclaimed had better not gain a file for each small commit. A few
/// cost a query nothing, and leave each run its own receipt.
bool has_many_segments(const WalState& wal);

/// Moves any held rows into segments, in a commit of its own. It must come before any other commit
/// that has segments of their tables, and no group may be open.
void seal_held_rows(CommitTarget& wal);

}  // namespace skippr

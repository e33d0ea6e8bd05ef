#pragma once

#include <stop_token>

#include "wal/wal.h"

namespace skippr {

class ThreadPool;

/// Alters a table whose rows are all in the WAL. Segments with values to convert are rewritten, a
/// batch at a time, and swapped in with the new schema. Throws as RowConverter does.
void alter_in_wal(Wal& wal, const Alteration& alteration, ThreadPool& pool,
                  const std::stop_token& stop);

}  // namespace skippr

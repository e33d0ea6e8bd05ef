#pragma once

// ALTER TABLE changes two stores, which share no transaction. So the journal records the intent
// first, the sink applies it and stores its id, and then the journal finishes. With no sink, one
// journal transaction does it all.

#include <string>

#include "engine/pipeline.h"
#include "schema/column_edit.h"
#include "wal/wal.h"

namespace skippr {

/// Applies `edit` to the table `name`, in the WAL and in the sink, after delivering its backlog. If
/// it throws, nothing has changed, unless the error says that the next writer will settle it.
Alteration alter_table(const Pipeline& pipeline, Wal& wal, ThreadPool& pool,
                       const std::string& name, const ColumnEdit& edit);

/// Finishes an ALTER TABLE that was cut short, or withdraws it if the sink refuses. Every writer
/// calls this first. Throws if the sink cannot say whether it has applied it.
void settle_alteration(const Pipeline& pipeline, Wal& wal, ThreadPool* pool);

}  // namespace skippr

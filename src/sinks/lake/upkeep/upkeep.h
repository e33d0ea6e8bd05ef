#pragma once

#include "base/log.h"
#include "iceberg/table.h"
#include "rows/sort/workspace.h"
#include "wal/wal_folder.h"

namespace skippr {

/// Does one bounded round of upkeep, if one is due: rewrites small files, folds deletes, joins
/// manifests, expires history and deletes what no reader can need. `table` is as a delivery from
/// the WAL in `folder` left it, and the caller holds that WAL's lease.
///
/// It throws nothing. A step that fails is a warning, and a conflict or a stop ends the round.
void keep_up(iceberg::Table table, const WalFolder& folder, const Workspace& workspace,
             const Logger& log);

}  // namespace skippr

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "iceberg/metadata.h"

namespace skippr::iceberg {

/// Parts of a table's history.
struct Expiry {
  std::set<std::string> refs;
  std::set<std::int64_t> snapshots;
  std::set<std::int32_t> schemas;
  std::size_t log_entries = 0;  ///< How many of the oldest in the log of metadata files.
};

/// The refs, snapshots and metadata files that have had their time, by the spec's retention policy
/// and the table's `history.expire` properties. Of a long history, only the oldest part.
///
/// Unless the table or the branch sets an age for snapshots, main also keeps no more than
/// `max_snapshots`, so that frequent commits do not swell the metadata.
Expiry plan_expiry(const TableMetadata& metadata, std::int64_t max_snapshots, std::int64_t now_ms);

/// The schemas that neither the table nor any snapshot uses. The newest stays, to keep its id
/// spent.
std::set<std::int32_t> unused_schemas(const TableMetadata& metadata);

void expire(TableMetadata& metadata, const Expiry& expiry);

}  // namespace skippr::iceberg

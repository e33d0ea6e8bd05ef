#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/formats/chunk.h"
#include "schema/schema.h"

namespace skippr {

/// What a row of a table that merges is known and ranked by, as text.
struct RowKey {
  std::string key;
  std::string version;
  bool deletes = false;
};

/// `batches` match `schema` by name. A null counts for nothing, so a key stays the same when a part
/// that was only ever null gets a type.
std::vector<RowKey> keys_of(std::span<const Rows> batches, Schema schema);

}  // namespace skippr

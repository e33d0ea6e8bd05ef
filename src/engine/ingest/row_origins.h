#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "decode/formats/chunk.h"
#include "decode/rules.h"
#include "wal/provenance.h"

namespace skippr {

/// Counts the rows of `batches`, which came from `file` and match `schema` by name, by the entries
/// of Provenance that they belong to.
std::map<RowOrigin, std::int64_t> count_by_origin(const std::string& table, const Schema& schema,
                                                  std::span<const Rows> batches, std::int64_t file,
                                                  const DecodeRules& rules);

}  // namespace skippr

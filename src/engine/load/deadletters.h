#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "connector/source.h"
#include "decode/router.h"

namespace skippr {

/// Deadletters from one chunk of `file`, as rows of deadletter_schema().
Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file,
                     const Chunk& chunk);

/// The same for records that no replay could decode again.
Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file);

/// A kept deadletter as input again.
struct Resubmission {
  SourceFile file;
  Chunk chunk;
};

/// Nothing if the row's record was not a source's text, so that no change of config could mend it.
std::optional<Resubmission> resubmit(const arrow::RecordBatch& deadletters, std::int64_t row);

}  // namespace skippr

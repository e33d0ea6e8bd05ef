// What a sync would make of a source's files, found without committing anything.
#pragma once

#include <cstddef>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "decode/sampler.h"
#include "engine/files/loaded_rows.h"
#include "engine/pipeline.h"
#include "wal/journal.h"

namespace skippr {

struct DryRun {
  /// Those that the files would feed, as they would leave them.
  std::map<std::string, SampledTable> tables;
  /// Those of the samples, even if all of a table's files are refused.
  Schemas sampled;
  /// As in SyncReport.
  std::vector<Error> failures;
  /// How many the sync would read.
  std::size_t files = 0;
};

/// What the journal says.
struct JournalView {
  const WalState& wal;
  const SourcePositions& positions;
  ProvenanceOf provenance;
};

/// Plans, samples and judges as a sync does. Past each table's sample it reads only the start of a
/// file, so a fault that lies deep in one is not found. It extends the declarations in `rules`.
DryRun dry_run(const Pipeline& pipeline, DecodeRules& rules, const JournalView& journal,
               std::vector<SourceFile> listed, const std::stop_token& stop);

}  // namespace skippr

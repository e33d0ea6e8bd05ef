// The side of a run that has its files read by Workers. It owns the schemas and the journal.
//
// Each task is a guess, as a chunk that is decoded ahead is: it begins from the schemas of the
// moment, and writes segments for the commit that it is expected to be. Outcomes are taken in
// source order, and a guess that proves wrong is made again. So the result is that of a local run.
#pragma once

#include <span>

#include "engine/writing_run.h"

namespace skippr {

/// As sample_schemas().
Schemas sample_on_workers(const WritingRun& run, const WalState& known,
                          std::span<const SourceFile> files, const SourcePositions& positions);

/// As a Loader. Each task is a commit, unless `committer` is atomic.
std::vector<std::int64_t> load_on_workers(WritingRun& run, Committer& committer,
                                          std::span<const SourceFile> files,
                                          const SourcePositions& positions);

}  // namespace skippr

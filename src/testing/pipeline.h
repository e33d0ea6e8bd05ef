// For the tests of a run's stages.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/ingest/committer.h"
#include "engine/registry.h"
#include "io/thread_pool.h"
#include "testing/temp_folder.h"
#include "wal/wal.h"

namespace skippr::testing {

inline Chunk json_chunk(std::string text) {
  Chunk chunk;
  chunk.set_text(std::move(text));
  return chunk;
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t count = 0; count < times; ++count) all += text;
  return all;
}

/// A pipeline with no sink, an empty WAL and a committer. A test may change its settings and sinks.
struct TestPipeline {
  /// Decodes JSON records of `table`, and adds them as tentative.
  void add(const std::string& table, std::string records) {
    const Chunk chunk = json_chunk(std::move(records));
    committer.add(decode_chunk(chunk, table, *committer.schemas(), pipeline.rules),
                  {.stream = table}, chunk);
  }

  void commit() {
    committer.settle({});
    committer.commit();
  }

  /// How many have been committed.
  std::int64_t rows(const std::string& table) const {
    const auto found = wal.state().tables.find(table);
    return found == wal.state().tables.end() ? 0 : found->second.rows;
  }

  TempFolder folder;
  Pipeline pipeline{Config::load(folder.write("skippr.yml", R"(
pipelines: {p: {data_source: s}}
data_sources: {s: {File: {path: in}}}
)"),
                                 connector_specs()),
                    "p",
                    {}};
  Wal wal{pipeline.folder, {}};
  ThreadPool pool{2};
  /// One for each commit.
  std::vector<Tally> tallies;
  Committer committer{
      pipeline, pipeline.rules,
      wal,      pool,
      {},       [this](Tally tally, const auto&) { tallies.push_back(std::move(tally)); }};
};

}  // namespace skippr::testing

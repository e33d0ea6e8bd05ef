#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "connector/connector.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "connector/stream_source.h"
#include "decode/rules.h"
#include "engine/state_folder.h"

namespace skippr {

struct LoadSettings {
  /// 0 is one for each core.
  int threads = 0;
  std::int64_t memory_limit = 0;
  std::size_t chunk_bytes = 0;
  /// A commit is due after this much source data or time.
  std::int64_t commit_bytes = 0;
  std::chrono::seconds commit_interval{};
  /// How long a continuous sync waits before it looks for more.
  std::chrono::seconds poll_interval{};
  std::int64_t min_free_bytes = 0;
  std::int64_t max_rewrite_bytes = 0;
  std::optional<std::int64_t> max_deadletters;
  /// Without a deadletter sink, bad records are only counted.
  bool keeps_deadletters = false;
};

/// A pipeline with its config checked and its connectors made, ready to run. Making one touches
/// nothing outside the process; a fault in the config throws kConfig. No run changes it.
struct Pipeline {
  /// With `own_source`, that takes the place of the config's, which need not exist.
  Pipeline(const Config& config, const std::string& pipeline_name, Runtime pipeline_runtime,
           std::unique_ptr<StreamSource> own_source = nullptr);

  /// For a process that only decodes: `source_only` has a source of files, and no other connector.
  /// No commit is ever due, since its commits are not real and would only make segments smaller.
  Pipeline(ResolvedPipeline source_only, Runtime pipeline_runtime, bool keeps_deadletters);

  /// Throws kConfig unless the sink can honour `policy`, which `user` needs.
  void require(WritePolicy policy, std::string_view user) const;

  /// The same for taking out the rows of a file.
  void require_file_replacement(std::string_view user) const;

  std::string name;
  Runtime runtime;
  ResolvedPipeline resolved;
  WalFolder folder;
  /// Either may be null.
  std::unique_ptr<Sink> sink;
  std::unique_ptr<Sink> deadletter_sink;
  /// One of these is null.
  std::unique_ptr<Source> source;
  std::unique_ptr<StreamSource> stream_source;
  /// Those of the config's source, whose rows may be in the WAL even if this run has its own.
  SourceTraits source_traits;
  LoadSettings settings;
  /// As the config and the sink have them. A run works from a copy, to which it adds what it learns
  /// from the source and the journal: see WritingRun::rules.
  DecodeRules rules;
};

/// `connector` is one of the members of `pipeline`. Null if it is empty.
std::unique_ptr<Sink> make_sink(const std::optional<ResolvedConnector>& connector,
                                const ResolvedPipeline& pipeline, const Runtime& runtime);

}  // namespace skippr

#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "config/config.h"

namespace skippr {

/// Places that pipelines write to, in the forms of Sink::local_paths() and Sink::remote_folders().
struct Outputs {
  std::vector<std::filesystem::path> local_paths;
  std::vector<std::string> remote_folders;
};

/// The state and the sinks of all pipelines of a config.
///
/// A pipeline counts even if its secrets are not set here. Sinks from a plugin registry do not,
/// because only running one would tell where it writes.
class PipelineOutputs {
 public:
  explicit PipelineOutputs(Config config) : config_(std::move(config)) {}

  /// Those that the source of `reader` must pass over. A place is left out if that source points at
  /// it or into it, since that is on purpose, unless the place is also among `own`, which is where
  /// `reader` itself writes.
  Outputs to_avoid(const ResolvedPipeline& reader, std::span<const std::filesystem::path> own);

 private:
  class Places;

  const Places& places(const ResolvedPipeline& reader);

  Config config_;
  std::mutex mutex_;
  std::shared_ptr<const Places> places_;
};

}  // namespace skippr

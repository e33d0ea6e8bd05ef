#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/log.h"
#include "config/connector_spec.h"
#include "config/options.h"
#include "io/disk.h"

namespace skippr {

class Sink;
class Source;
class StreamSource;
struct DbtProfile;

/// What a connector may know of the pipeline that it serves.
struct ConnectorContext {
  std::string pipeline;
  /// "[tenant/]workspace/pipeline", which tells it from the pipelines of other configs.
  std::string identity;
  /// The folder of the config file.
  std::filesystem::path project_folder;
  /// Skippr's own config, state and output, which no source may read.
  std::vector<std::filesystem::path> own_paths;
  /// The same for remote stores. See Sink::remote_folders().
  std::vector<std::string> own_remote_folders;
  /// For a data sink: the block of a schema sink that serves it.
  std::optional<Options> schema_sink;
  std::int64_t memory_limit = 0;
  /// How much a source may fetch before it is asked for.
  std::int64_t read_ahead_bytes = 0;
  /// Outlives the connector.
  Disk* disk = &local_disk();
  Logger log;
  /// Ends whatever the connector is waiting for, with kInterrupted.
  std::stop_token stop;
};

/// What follows from a source's block alone, so that it is known to a run that only delivers.
struct SourceTraits {
  /// Its tables are copies of a database's, so a sink must stop rather than leave a row out.
  bool copies_tables = false;
  /// Whoever sent a record is not there to correct it, and all others wait behind it.
  bool has_remote_senders = false;
};

/// A connector's one declaration, and the function that makes one from options that match it.
/// Making a connector checks its options but touches nothing; I/O waits for the first use.
struct Connector {
  ConnectorSpec spec;
  std::unique_ptr<Source> (*make_source)(const Options&, const ConnectorContext&) = nullptr;
  std::unique_ptr<StreamSource> (*make_stream_source)(const Options&,
                                                      const ConnectorContext&) = nullptr;
  SourceTraits (*source_traits)(const Options&) = [](const Options&) { return SourceTraits(); };
  /// For a source that reads a bucket: its folder, in the form of Sink::remote_folders().
  std::string (*source_folder)(const Options&) = nullptr;
  std::unique_ptr<Sink> (*make_sink)(const Options&, const ConnectorContext&) = nullptr;
  /// How dbt reaches a sink's tables, if it can. See connector/dbt_profile.h.
  DbtProfile (*dbt_profile)(const Options&, const ConnectorContext&) = nullptr;
  /// Names for what a sink must have to itself: no two pipelines may have one in common. They are
  /// not for messages, since they may hold what the environment put there.
  std::vector<std::string> (*exclusive_places)(const Options&) = nullptr;
  /// For a schema sink that is not paired: the data sinks that act on its block.
  std::vector<std::string> serves;
};

}  // namespace skippr

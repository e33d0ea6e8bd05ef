// What a driver and its workers tell each other. None of it is stored, and none of it is a row.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/value.h"
#include "connector/remote/remote_encoder.h"
#include "decode/left_out.h"
#include "engine/files/feed.h"
#include "engine/ingest/committer.h"
#include "engine/ingest/deadletters.h"

namespace skippr {

/// What a worker needs to decode as the driver's pipeline would. It has no sink, and no secret.
struct WorkerConfig {
  std::string pipeline;
  /// The keys of local files start here.
  std::string folder;
  /// See Options::settled().
  ConfigValue skippr;
  ConfigValue options;
  ConfigValue source;
  std::string source_plugin;
  // What the driver has found out from the sinks, the listing and the journal.
  bool keeps_deadletters = false;
  bool frozen_types = false;
  bool has_one_table = false;
  std::set<std::string, std::less<>> too_large_to_rewrite;
  std::size_t max_sink_columns = 0;
};

enum class TaskKind : std::uint8_t {
  kSample,  ///< Infer the schemas of new tables.
  kSurvey,  ///< Mark out the parts of one large file.
  kLoad,    ///< Write segments.
  kEncode,  ///< Encode segments again, as a sink needs them.
};

struct Task {
  TaskKind kind = TaskKind::kLoad;
  WorkerConfig config;
  std::vector<SourceFile> files;
  /// The entries of those files.
  SourcePositions positions;
  /// The WAL as the task is to take it. A load is for the commit after its last.
  WalState wal;

  /// For a survey.
  std::int64_t part_bytes = 0;

  // For a load.
  std::optional<FilePart> part;
  Schemas schemas;
  /// Orders its segments among those of the other tasks of its commit.
  int place = 0;
  /// As in Committer.
  SourcePositions deadletter_keys;
  ExpectedDeadletters expected_deadletters;

  // For a recoding.
  EncodeFor encode_for = EncodeFor::kLake;
  std::string job;
};

struct TaskOutcome {
  /// What ended the task. Nothing else is then set.
  std::optional<Error> error;
  std::vector<std::string> warnings;
  /// Of a survey. None if the file must be read as one.
  std::vector<FilePart> parts;

  /// Of a load, without `base`. A sample has only the schemas.
  ForeignRows rows;
  SourcePositions positions;
  /// As in SyncReport and Loader::run().
  std::vector<Error> failures;
  std::vector<std::int64_t> failed_files;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  /// Of a part. The driver tells of it once for the whole file.
  LeftOut left_out;

  EncodedFiles encoded;
};

inline constexpr const char* kSharedStorageHint =
    "Keep state in S3, with `skipprd_el_storage_mode: s3`, or put `data_dir` on a file system that "
    "every node has at the same path.";

std::string encode(const Task& task);
std::string encode(const TaskOutcome& outcome);

// These throw kConfig for a message of another release.
Task decode_task(std::string_view message);
TaskOutcome decode_outcome(std::string_view message);

}  // namespace skippr

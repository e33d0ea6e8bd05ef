#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/log.h"
#include "connector/sink.h"
#include "sql/nameless_file.h"
#include "sql/views.h"
#include "wal/lake_pin.h"
#include "wal/locks.h"

namespace skippr {
struct TableSlice;
}

namespace skippr::sql {

/// Some of a pipeline's tables at one moment, whatever another process is delivering or reclaiming.
struct Snapshot {
  std::string pipeline;
  std::vector<TableView> tables;
  /// The pipeline's one namespace, if it has no other.
  std::optional<std::string> only_namespace;
  /// Keeps the WAL's files in place.
  std::optional<Pin> pin;
  /// Keeps the lake's files in place.
  std::optional<LakePin> lake_pin;
  /// The rows that the journal holds, and those that the sink has exported.
  std::vector<NamelessFile> files;
  /// The tables read through the sink that they were taken from, so its owner must put it here.
  std::unique_ptr<Sink> sink;
};

/// Narrows the names of all tables to those that are wanted.
using TableChoice = std::function<std::vector<std::string>(std::vector<std::string>)>;

/// Each table is its rows in the sink, if SQL can read that, and the WAL's after the sink's marker.
/// `sink` may be null. Says in `log` which rows it cannot show. Given a `slice`, it copies that
/// much of each table out of a sink that is a TableExporter.
Snapshot take_snapshot(const std::string& pipeline, const WalFolder& folder, Sink* sink,
                       const TableChoice& choose, const Logger& log,
                       const TableSlice* slice = nullptr);

/// The rows of segments that need not be committed, with no write policy applied.
TableView view_of_segments(std::string name, const Schema& schema,
                           std::span<const Segment> segments, const WalFolder& folder);

}  // namespace skippr::sql

#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/log.h"
#include "net/postgres/connection.h"

namespace skippr {
class Options;
struct ConnectorContext;
struct Option;
}  // namespace skippr

namespace skippr::postgres::source {

enum class Mode : std::uint8_t { kSnapshot, kSnapshotThenCdc, kCdcOnly };

/// The source's options, and what it knows of its pipeline.
struct Settings {
  Endpoint endpoint;
  Mode mode = Mode::kSnapshot;
  /// As "orders" or "sales.orders". With none, all that there are.
  std::vector<std::string> tables;
  /// The source's `namespace`, or empty.
  std::string single_stream;
  std::string cursor_field;
  std::string slot;
  std::string publication;
  std::optional<int> copy_connections;

  std::string pipeline;
  std::string identity;
  /// How much of a copy may wait in memory for its turn.
  std::int64_t read_ahead_bytes = 0;
  Logger log;
  std::stop_token stop;
};

Settings read_settings(const Options& options, const ConnectorContext& context);

/// The keys, but for those that every source of records has.
std::vector<Option> own_options();

}  // namespace skippr::postgres::source

#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "engine/pipeline.h"

namespace skippr {

enum class Severity : std::uint8_t { kInfo, kWarning, kError };

/// "info", "warning" or "error"
std::string_view to_string(Severity severity);

/// One finding of doctor().
struct Check {
  /// What was examined: config, env, source, sink, deadletter_sink, schema, wal, disk or lease.
  std::string name;
  Severity severity = Severity::kInfo;
  /// These two are safe to show on a terminal. Every error has a hint.
  std::string message;
  std::string hint;

  static Check failed(std::string name, const Error& error);

  bool ok() const { return severity != Severity::kError; }
};

bool all_ok(std::span<const Check> checks);

/// Looks for whatever would make a sync fail. It consumes and changes nothing, takes no lease, and
/// throws only kInterrupted.
std::vector<Check> doctor(const Config& config, const std::string& pipeline, const Runtime& runtime,
                          const std::stop_token& stop);

}  // namespace skippr

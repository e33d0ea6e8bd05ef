#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "engine/report.h"

namespace skippr::cli {

enum class OutputMode : std::uint8_t { kProgress, kText, kJson, kJsonOnConsole };

/// Tells of one run of one pipeline, for people or for programs.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// `action` is "discover" or "sync".
  virtual void started(std::string_view action) = 0;
  virtual void progressed(const Progress& progress) = 0;
  virtual void schema_changed(const std::string& table,
                              const std::vector<SchemaChange>& changes) = 0;
  virtual void discovered(const std::vector<DiscoveredTable>& tables) = 0;
  virtual void synced(const SyncReport& report) = 0;
  /// The caller still prints the error.
  virtual void failed(const Error& error) = 0;
};

/// Summaries on standard error, under a progress bar if `with_bar`; schemas on standard output.
std::unique_ptr<Reporter> make_text_reporter(std::string pipeline, Console& console, bool with_bar);

/// One JSON event a line, on `console` if there is one and else on standard output.
std::unique_ptr<Reporter> make_json_reporter(std::string pipeline, Console* console);

}  // namespace skippr::cli

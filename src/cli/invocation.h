#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/interrupts.h"
#include "config/config.h"
#include "engine/session.h"

namespace skippr::cli {

/// The flags that every command takes, and what every command works with.
struct Invocation {
  std::optional<std::filesystem::path> config_file;
  /// Fields of the `skippr` section that flags give.
  ConfigValue overrides = ConfigValue::map();
  LogLevel log_level = LogLevel::kWarning;
  std::optional<std::string> pipeline;

  Console console;
  Interrupts interrupts;

  Config load_config() const;
  Runtime runtime();

  /// For `--pipeline`, or else for each pipeline there is.
  std::vector<Session> sessions();

  /// For `--pipeline`, which may be left out when there is only one.
  Session session();
};

}  // namespace skippr::cli

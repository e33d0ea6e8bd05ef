#pragma once

// What the command line does for plugins that are not built in.

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/invocation.h"

namespace skippr::cli {

/// `skipprd plugin publish`
void run_publish(Invocation& invocation, const std::filesystem::path& library,
                 const std::filesystem::path& folder);

/// For `connect`: a provisional spec if `kind` is not built in and a registry could have it. Its
/// options are the flags among `arguments` that are not taken.
std::optional<ConnectorSpec> find_external_kind(
    ConnectorRole role, std::string_view kind, std::span<const std::string> arguments,
    const std::function<bool(const std::string& flag)>& is_taken);

}  // namespace skippr::cli

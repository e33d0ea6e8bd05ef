#pragma once

#include <string_view>

namespace skippr {

/// The engine's release, such as "0.1.0". Built-in connectors carry it too.
std::string_view version();

}  // namespace skippr

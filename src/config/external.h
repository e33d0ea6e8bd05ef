#pragma once

// Plugins that are not built in. A config is read and edited without them, so whatever it must
// know of their options shows in the options' names.

#include <string>
#include <string_view>

#include "config/connector_spec.h"
#include "config/value.h"

namespace skippr {

/// A capital, then letters and digits. Case does not tell two plugins apart.
bool is_plugin_name(std::string_view name);
inline constexpr std::string_view kPluginNameHint =
    "Use up to 64 letters and digits, starting with a capital, as in ClickHouse.";

/// A small letter, then small letters, digits and underscores.
bool is_option_name(std::string_view name);

/// Whether a plugin's option of this name is a secret, and whether it is a path.
bool names_a_secret(std::string_view option);
bool names_a_path(std::string_view option);
inline constexpr std::string_view kOptionNameHint =
    "The name of a secret, and of nothing else, ends in password, passphrase, secret, token, "
    "credential or api_key; that of a path in path or dir.";

/// Stands in for the plugin's declaration until it is loaded: it admits the keys of `block`.
ConnectorSpec provisional_spec(std::string plugin, ConnectorRole role, const ConfigValue& block);

}  // namespace skippr

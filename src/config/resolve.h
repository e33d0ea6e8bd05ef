#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "config/layout.h"
#include "config/resolved.h"
#include "config/setting.h"

namespace skippr {

/// See Config::resolve().
ResolvedPipeline resolve_pipeline(const Layout& layout, const Surroundings& surroundings,
                                  std::string_view name, std::span<const ConnectorRole> roles);

/// See Config::unset_references().
std::vector<UnsetReference> find_unset_references(const Layout& layout,
                                                  const Environment& environment,
                                                  std::string_view name);

}  // namespace skippr

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "config/resolved.h"
#include "config/setting.h"
#include "config/structure.h"

namespace skippr {

/// See Config::resolve().
ResolvedPipeline resolve_pipeline(const ConfigStructure& structure,
                                  const Surroundings& surroundings, std::string_view name,
                                  std::span<const ConnectorRole> roles);

/// See Config::unset_references().
std::vector<UnsetReference> find_unset_references(const ConfigStructure& structure,
                                                  const Environment& environment,
                                                  std::string_view name);

}  // namespace skippr

#pragma once

#include <span>

#include "config/option.h"

namespace skippr {

/// The keys of the `skippr` section.
std::span<const Option> skippr_options();

/// The keys of `pipelines.<name>`, with `transform`, `cdc` and `namespaces` nested in them.
std::span<const Option> pipeline_options();

/// `version`, which every connector takes in or beside its block.
const Option& version_option();

}  // namespace skippr

#pragma once

#include <string>
#include <string_view>

#include "schema/schema.h"

namespace skippr {

/// The form in which the journal stores a schema; docs/format.md describes it.
std::string schema_to_json(const Schema& schema);

/// Throws kCorruptState if `text` is not such a form.
Schema schema_from_json(std::string_view text);

}  // namespace skippr

#pragma once

#include <span>
#include <string>

#include "sql/views.h"

namespace skippr::sql {

/// A SELECT of all `tables`, which must exist in `pipeline`, with their columns united by name and
/// `_namespace` added. A column whose types cannot be united exactly becomes text.
std::string select_united(const std::string& pipeline, std::span<const TableView> tables);

}  // namespace skippr::sql

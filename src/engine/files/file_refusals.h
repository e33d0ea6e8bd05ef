// Why a plan leaves a file or a table as it is, and what the user can do about that.
#pragma once

#include <set>
#include <string>

#include "engine/files/inventory.h"

namespace skippr {

/// For a file that cannot go on from where it was.
Error refusal_of_change(const ListedFile& listed, bool can_replace);

/// For a new file that starts with the content of `original` if it `has_all`, and that otherwise
/// has just the start of that.
Error refusal_of_copy(const SourceFile& copy, const SourceFile& original, bool has_all);

/// For the tables that rerouted files leave and enter.
Error refusal_of_rerouting(const Pipeline& pipeline, const ListedFile& example,
                           const std::set<std::string>& tables, bool needs_force);

/// Why `table` must be loaded again to be rid of the rows of `file`.
std::string reason_to_reload(const Pipeline& pipeline, const std::string& table,
                             const std::string& file);

/// For a table that has `obstacle` in the way of that.
Error refusal_of_reload(const Pipeline& pipeline, const std::string& table, const std::string& file,
                        const std::string& obstacle, bool needs_force);

}  // namespace skippr

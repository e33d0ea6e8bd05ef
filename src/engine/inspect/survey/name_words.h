// What the words of a name say of the rows under it. Names are as table_name() gives them, and only
// English words are known.
#pragma once

#include <string_view>

namespace skippr {

/// As `north`, `emea` and `monday` do, which name a slice of a table.
bool names_slice(std::string_view word);

/// As `orders` and `supplier` do, which name a kind of row. `leeds` seems to as well.
bool names_thing(std::string_view word);

/// As `data` and `db_export` are, which could be the name of anything.
bool is_generic_name(std::string_view name);

}  // namespace skippr

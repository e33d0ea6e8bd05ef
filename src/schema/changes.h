#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

namespace skippr {

/// One difference between two versions of a table, put for a person.
struct SchemaChange {
  std::string path;
  std::string type;
  /// "added coupon (string)"
  std::string description;
  /// What to do about a change that a user would not expect; empty for an ordinary one.
  std::string advice;
  /// It adds a column that the config does not declare, or widens one.
  bool breaks_contract = false;
};

/// How `after` differs from `before`. `sql_table` is the table's name in the SQL that advice shows.
std::vector<SchemaChange> diff(const Schema& before, const Schema& after,
                               std::string_view sql_table);

}  // namespace skippr

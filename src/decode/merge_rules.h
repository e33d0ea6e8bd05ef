// What merge_by_key asks of a table's schema and of its records.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// Gives each field that `rules` name its part in a merge, and takes any other's away.
void mark_merge_parts(Schema& schema, const TableRules& rules, bool flattened);

/// Throws kConfig if the rows that were written under `stored` merge otherwise than `rules` say.
void check_merge_unchanged(const Schema& stored, std::string_view table, const DecodeRules& rules);

/// Turns away the records that have no key to be merged by.
class KeyGuard {
 public:
  /// Call whenever `schema` changes. It must outlive the guard, as must `rules`.
  void follow(const Schema& schema, const TableRules& rules, bool flattened);

  bool is_active() const { return rules_ != nullptr; }

  /// A key that the schema has no column for counts as null.
  std::optional<Failure> check(const Node& record) const;

 private:
  const TableRules* rules_ = nullptr;
  std::vector<Trail> parts_;
  Trail version_;
};

}  // namespace skippr

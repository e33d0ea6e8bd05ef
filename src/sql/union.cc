#include "sql/union.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "schema/names.h"
#include "sql/database.h"

namespace skippr::sql {
namespace {

/// Whether DuckDB's own choice of a common type keeps every value of both.
bool unites_exactly(const Field& a, const Field& b) {
  if (a.type != b.type) {
    const auto is_exact_double = [](const Field& field) {
      return field.type.kind == Kind::kDouble ||
             (field.type.kind == Kind::kLong && !field.beyond_double);
    };
    return is_exact_double(a) && is_exact_double(b);
  }
  if (a.children.empty() != b.children.empty()) return false;
  return std::ranges::all_of(a.children, [&](const Field& child) {
    const Field* other = b.child(child.name);
    return other == nullptr || unites_exactly(child, *other);
  });
}

}  // namespace

std::string select_united(const std::string& pipeline, std::span<const TableView> tables) {
  std::map<std::string_view, std::vector<const Field*>> typed;
  for (const TableView& table : tables) {
    for (const Field& field : table.schema.root.children) {
      auto& namesakes = typed[field.name];
      if (field.is_stored()) namesakes.push_back(&field);
    }
  }
  std::string label = "_namespace";
  while (typed.contains(label)) label.insert(0, "_");

  std::vector<std::string> selects;
  for (const TableView& table : tables) {
    std::string columns;
    for (const Field& field : table.schema.root.children) {
      const auto& namesakes = typed[field.name];
      if (!field.is_stored() && !namesakes.empty()) continue;
      const bool clashes = std::ranges::any_of(namesakes, [&](const Field* a) {
        return std::ranges::any_of(namesakes,
                                   [&](const Field* b) { return !unites_exactly(*a, *b); });
      });
      const char* form =
          is_nested(field.type.kind) ? "to_json({0})::VARCHAR AS {0}, " : "{0}::VARCHAR AS {0}, ";
      columns += fmt::format(fmt::runtime(clashes ? form : "{0}, "), quote_identifier(field.name));
    }
    selects.push_back(fmt::format("SELECT {}{} AS {} FROM memory.{}.{}", columns,
                                  quote_literal(table.name), label, quote_identifier(pipeline),
                                  quote_identifier(table.name)));
  }
  return fmt::to_string(fmt::join(selects, "\nUNION ALL BY NAME\n"));
}

}  // namespace skippr::sql

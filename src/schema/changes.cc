#include "schema/changes.h"

#include <fmt/format.h>

#include "schema/names.h"

namespace skippr {
namespace {

class Differ {
 public:
  explicit Differ(std::string_view sql_table) : sql_table_(sql_table) {}

  /// `before` is null below a field that is new, where only surprises are worth a line.
  void compare_children(const Field* before, const Field& after, const std::string& path) {
    for (const Field& child : after.children) {
      const Field* old = before != nullptr ? before->child(child.name) : nullptr;
      const bool is_element = after.type.kind == Kind::kList;
      const std::string child_path = is_element ? path + "[]" : join_path(path, child.name);
      if (old == nullptr) {
        const std::string advice = advice_on(child, path);
        if (before != nullptr || !advice.empty()) {
          record(child_path, child, "added {} ({})", advice).breaks_contract =
              child.binding != Binding::kDeclared;
        }
      } else if (old->type != child.type) {
        const bool first_type = old->type.kind == Kind::kUntyped;
        record(child_path, child, first_type ? "typed {} as {}" : "widened {} to {}", "")
            .breaks_contract = !first_type || child.type.kind == Kind::kStruct;
      }
      const bool comparable = old != nullptr && old->type == child.type;
      compare_children(comparable ? old : nullptr, child, child_path);
    }
  }

  std::vector<SchemaChange> changes;

 private:
  SchemaChange& record(const std::string& path, const Field& field, std::string_view phrase,
                       const std::string& advice) {
    const std::string type = describe_type(field);
    return changes.emplace_back(path, type, fmt::format(fmt::runtime(phrase), path, type), advice);
  }

  std::string advice_on(const Field& field, std::string_view parent_path) const {
    const std::string origin = join_path(parent_path, field.origin);
    if (field.role == Role::kSibling) {
      return fmt::format(
          "It holds the values that do not fit {0}. To make them one column: "
          "ALTER TABLE {1} MERGE COLUMN {2} INTO {0}",
          origin, sql_table_, join_path(parent_path, field.name));
    }
    if (field.role == Role::kExact) {
      return fmt::format(
          "It holds the source text of the values that {0} had to round. To store them as exact "
          "numbers, declare {0} as decimal(p,s) under `columns`.",
          origin);
    }
    if (!field.keys.empty() && field.name != column_name(field.keys.front())) {
      return fmt::format("The key '{}' would be named {}, but another column has that name.",
                         field.keys.front(), column_name(field.keys.front()));
    }
    return {};
  }

  std::string_view sql_table_;
};

}  // namespace

std::vector<SchemaChange> diff(const Schema& before, const Schema& after,
                               std::string_view sql_table) {
  Differ differ(sql_table);
  differ.compare_children(&before.root, after.root, "");
  return std::move(differ.changes);
}

}  // namespace skippr

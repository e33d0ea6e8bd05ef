#include "schema/changes.h"

#include <fmt/format.h>

#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

std::string advice_on_doubt(const Field& field) {
  if (field.spelling.wanted_key.empty()) return {};
  return fmt::format(
      "It is text because its values can be read in more than one way. Set the source's `{}`, and "
      "then convert it with ALTER TABLE.",
      field.spelling.wanted_key);
}

class Differ {
 public:
  explicit Differ(std::string_view sql_table) : sql_table_(sql_table) {}

  /// `before` is null below a field that is new, where only surprises are worth a line.
  void compare_children(const Field* before, const Field& after, const std::string& path) {
    for (const Field& child : after.children) {
      if (child.merge_part == MergePart::kMutation) continue;  // No one gets to see it.
      const Field* old = before != nullptr ? before->child(child.name) : nullptr;
      const bool is_element = after.type.kind == Kind::kList;
      const std::string child_path =
          is_element ? path + "[]" : join_path(path, sql_identifier(child.name));
      if (old == nullptr) {
        const std::string advice = advice_on(child, after, path);
        if (before != nullptr || !advice.empty()) {
          record(child_path, child, "added {} ({})", advice).breaks_contract =
              child.binding != Binding::kDeclared;
        }
      } else if (old->known_type() != child.known_type()) {
        const bool first_type = old->known_type().kind == Kind::kUntyped;
        record(child_path, child, first_type ? "typed {} as {}" : "widened {} to {}",
               first_type ? advice_on_doubt(child) : "")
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

  /// Statements that no value can make fail. Of the two columns, only one of text holds them all.
  std::string uniting(const Field& served, const Field& sibling,
                      std::string_view parent_path) const {
    const auto is_text = [](const Field& field) {
      return field.type.kind == Kind::kString || field.type.kind == Kind::kJson;
    };
    std::string_view form = "{0} ALTER COLUMN {1} TYPE VARCHAR; {0} MERGE COLUMN {2} INTO {1}";
    if (is_text(sibling)) form = "{0} MERGE COLUMN {1} INTO {2}; {0} RENAME COLUMN {2} TO {3}";
    if (is_text(served)) form = "{0} MERGE COLUMN {2} INTO {1}";
    const std::string name = sql_identifier(served.name);
    return fmt::format(fmt::runtime(form), fmt::format("ALTER TABLE {}", sql_table_),
                       join_path(parent_path, name),
                       join_path(parent_path, sql_identifier(sibling.name)), name);
  }

  std::string advice_on(const Field& field, const Field& parent,
                        std::string_view parent_path) const {
    const std::string origin = join_path(parent_path, field.origin);
    if (field.role == Role::kSibling) {
      const Field& served = *parent.child(field.origin);
      if (is_full(served)) {
        return fmt::format("It holds the keys that {} has no room for.", origin);
      }
      return fmt::format(
          "It holds the values that do not fit {}. To make them one column of text: {}", origin,
          uniting(served, field, parent_path));
    }
    if (field.role == Role::kExact) {
      return fmt::format(
          "It holds the source text of the values that {0} had to round. To store them as exact "
          "numbers, declare {0} as decimal(p,s) under `columns`.",
          origin);
    }
    if (!field.spelling.wanted_key.empty()) return advice_on_doubt(field);
    if (!field.keys.empty() && field.aliases.empty() &&
        field.name != column_name(field.keys.front())) {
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

#include "sql/select_list.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/projection.h"
#include "schema/arrow_schema.h"
#include "schema/names.h"
#include "sql/database.h"

namespace skippr::sql {
namespace {

class Projector {
 public:
  explicit Projector(const std::map<int, int>* ids) : ids_(ids) {}

  std::string select_list(const Schema& schema, const arrow::FieldVector& stored) const {
    std::map<std::optional<int>, const arrow::Field*> by_id;
    for (const auto& column : stored) by_id.emplace(field_id(*column), column.get());
    std::vector<std::string> columns;
    for (const Field& field : schema.root.children) {
      const arrow::Field* source = by_id[stored_id(field)];
      const std::string value = source != nullptr ? "file." + quote_identifier(source->name()) : "";
      columns.push_back(convert(value, source, field, 0) + " AS " + quote_identifier(field.name));
    }
    return columns.empty() ? "NULL::VARCHAR AS _empty" : fmt::to_string(fmt::join(columns, ", "));
  }

 private:
  std::optional<int> stored_id(const Field& field) const {
    if (field.id == 0 || (ids_ != nullptr && !ids_->contains(field.id))) return std::nullopt;
    return ids_ != nullptr ? ids_->at(field.id) : field.id;
  }

  const arrow::Field* find(const Field& field, const arrow::FieldVector& stored) const {
    const std::optional<int> id = stored_id(field);
    const auto found =
        std::ranges::find_if(stored, [&](const auto& f) { return field_id(*f) == id; });
    return found == stored.end() ? nullptr : found->get();
  }

  static const arrow::FieldVector& parts_of(const arrow::Field& source) {
    const arrow::DataType& type = *source.type();
    return (type.id() == arrow::Type::MAP ? *type.field(0)->type() : type).fields();
  }

  /// If so the column is read bare, and DuckDB can push filters and projections into it.
  bool is_unchanged(const arrow::Field& source, const Field& field) const {
    if (!is_nested(field.type.kind)) return source.type()->Equals(*arrow_type(field.type));
    const arrow::FieldVector& parts = parts_of(source);
    return std::ranges::equal(parts, field.children, [&](const auto& part, const Field& child) {
      return find(child, {part}) != nullptr && is_unchanged(*part, child) &&
             (field.type.kind != Kind::kStruct || part->name() == child.name);
    });
  }

  std::string convert(const std::string& value, const arrow::Field* source, const Field& field,
                      int depth) const {
    // A scalar that has become a container was a placeholder.
    if (source == nullptr || (is_nested(field.type.kind) && source->type()->num_fields() == 0)) {
      return fmt::format("CAST(NULL AS {})", sql_type(field));
    }
    if (is_unchanged(*source, field)) return value;
    const arrow::FieldVector& parts = parts_of(*source);
    const std::string item = fmt::format("item{}", depth);
    switch (field.type.kind) {
      case Kind::kStruct:
        return fmt::format("CASE WHEN {} IS NOT NULL THEN {} END", value,
                           pack(value, parts, field, depth));
      case Kind::kList:
        return fmt::format(
            "list_transform({}, lambda {}: {})", value, item,
            convert(item, find(field.children[0], parts), field.children[0], depth + 1));
      case Kind::kMap:
        return fmt::format("map_from_entries(list_transform(map_entries({}), lambda {}: {}))",
                           value, item, pack(item, parts, field, depth + 1));
      default: return fmt::format("CAST({} AS {})", value, sql_type(field));
    }
  }

  std::string pack(const std::string& value, const arrow::FieldVector& parts, const Field& field,
                   int depth) const {
    std::vector<std::string> members;
    for (const Field& child : field.children) {
      const arrow::Field* part = find(child, parts);
      const bool has_own_name = part != nullptr && field.type.kind == Kind::kStruct;
      const std::string extracted = fmt::format(
          "struct_extract({}, {})", value, quote_literal(has_own_name ? part->name() : child.name));
      members.push_back(quote_identifier(child.name) +
                        " := " + convert(extracted, part, child, depth));
    }
    return fmt::format("struct_pack({})", fmt::join(members, ", "));
  }

  const std::map<int, int>* ids_;
};

}  // namespace

std::string sql_type(const Field& field) {
  if (field.type.kind == Kind::kList) return sql_type(field.children[0]) + "[]";
  if (field.type.kind == Kind::kMap) {
    return fmt::format("MAP({}, {})", sql_type(field.children[0]), sql_type(field.children[1]));
  }
  if (field.type.kind != Kind::kStruct) return sql_name(field.type);
  std::vector<std::string> members;
  members.reserve(field.children.size());
  for (const Field& member : field.children) {
    members.push_back(quote_identifier(member.name) + ' ' + sql_type(member));
  }
  return members.empty() ? "VARCHAR" : fmt::format("STRUCT({})", fmt::join(members, ", "));
}

std::string select_list(const Schema& schema, const arrow::FieldVector& stored,
                        const std::map<int, int>* field_ids) {
  return Projector(field_ids).select_list(schema, stored);
}

}  // namespace skippr::sql

#include "sql/views.h"

#include <algorithm>
#include <utility>

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/object_store.h"
#include "io/parquet_reader.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"
#include "schema/names.h"
#include "sql/database.h"

namespace skippr::sql {
namespace {

/// A field with no type yet is text, which any later type can be compared with.
std::string type_of(const Field& field) {
  if (field.type.kind == Kind::kList) return type_of(field.children[0]) + "[]";
  if (field.type.kind == Kind::kMap) {
    return fmt::format("MAP({}, {})", type_of(field.children[0]), type_of(field.children[1]));
  }
  if (field.type.kind != Kind::kStruct) return sql_name(field.type);
  std::vector<std::string> members;
  members.reserve(field.children.size());
  for (const Field& member : field.children) {
    members.push_back(quote_identifier(member.name) + ' ' + type_of(member));
  }
  return members.empty() ? "VARCHAR" : fmt::format("STRUCT({})", fmt::join(members, ", "));
}

/// Turns the columns of one kind of file into those of the table.
class Projector {
 public:
  explicit Projector(const FileSet& files) : ids_(files.field_ids) {}

  std::string select_list(const Schema& schema, const arrow::FieldVector& stored) const {
    std::vector<std::string> columns;
    for (const Field& field : schema.root.children) {
      const arrow::Field* source = find(field, stored);
      const std::string value = source != nullptr ? "file." + quote_identifier(source->name()) : "";
      columns.push_back(convert(value, source, field, 0) + " AS " + quote_identifier(field.name));
    }
    return columns.empty() ? "NULL::VARCHAR AS _empty" : fmt::to_string(fmt::join(columns, ", "));
  }

 private:
  const arrow::Field* find(const Field& field, const arrow::FieldVector& stored) const {
    if (field.id == 0 || (ids_ && !ids_->contains(field.id))) return nullptr;
    const int id = ids_ ? ids_->at(field.id) : field.id;
    const auto found = std::ranges::find(stored, id, [](const auto& f) { return field_id(*f); });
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
    if (source == nullptr) return fmt::format("CAST(NULL AS {})", type_of(field));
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
      default: return fmt::format("CAST({} AS {})", value, type_of(field));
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

  const std::optional<std::map<int, int>>& ids_;
};

/// read_parquet() takes every path for a glob.
std::string literal_path(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    escaped += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return quote_literal(escaped);
}

struct Shape {
  std::shared_ptr<arrow::Schema> columns;
  std::vector<std::string> paths;
};

std::vector<Shape> group_by_shape(const FileSet& files) {
  std::vector<Shape> shapes;
  for (const std::string& path : files.paths) {
    const auto columns = ParquetReader(open_local_file(path), path).schema()->RemoveMetadata();
    require_field_ids(*columns, path);
    auto shape = std::ranges::find_if(shapes, [&](const Shape& known) {
      return known.columns->Equals(*columns, /*check_metadata=*/true);
    });
    if (shape == shapes.end()) shape = shapes.insert(shape, Shape{columns});
    shape->paths.push_back(literal_path(path));
  }
  return shapes;
}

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

std::string select_table(const TableView& table) {
  std::vector<std::string> selects;
  for (const FileSet& files : table.files) {
    for (const Shape& shape : group_by_shape(files)) {
      // Otherwise a folder named `day=1` would override the column `day`.
      selects.push_back(
          fmt::format("SELECT {} FROM read_parquet([{}], hive_partitioning = false) AS file",
                      Projector(files).select_list(table.schema, shape.columns->fields()),
                      fmt::join(shape.paths, ", ")));
    }
  }
  if (!selects.empty()) return fmt::to_string(fmt::join(selects, "\nUNION ALL\n"));
  const FileSet none;
  return fmt::format("SELECT {} WHERE false", Projector(none).select_list(table.schema, {}));
}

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

#include "sinks/sql/export.h"

#include <ranges>
#include <utility>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "schema/arrow_schema.h"
#include "schema/names.h"
#include "sinks/sql/stored_values.h"

namespace skippr::warehouse {
namespace {

bool is_json(const Field& field) {
  return field.type.kind == Kind::kJson || is_nested(field.type.kind);
}

/// For a list of JSON, the same with text as its element.
std::optional<Field> as_list_of_text(Field field) {
  if (field.type.kind != Kind::kList || field.children.front().type.kind != Kind::kJson) {
    return std::nullopt;
  }
  field.children.front().type = {Kind::kString};
  return field;
}

class Export {
 public:
  Export(Table& table, const ExportRequest& request)
      : table_(table),
        database_(table.database()),
        request_(request),
        schema_(arrow_schema(request.columns)) {
    for (const Field& field : request.columns.root.children) select(field);
  }

  /// Returns the number of rows.
  std::int64_t run(std::vector<std::string> conditions) {
    const std::string keys = request_.keys ? has_key() : "";
    if (!keys.empty()) conditions.push_back(keys);
    if (conditions.empty()) conditions.emplace_back("TRUE");
    std::int64_t rows = 0;
    database_.unload(
        {.values = values_,
         .rows = fmt::format("FROM {} WHERE {}", table_.sql(), fmt::join(conditions, " AND ")),
         .is_by_key = !keys.empty(),
         .take = [&](arrow::ArrayVector page) {
           rows += page.front()->length();
           hand_over(std::move(page));
         }});
    return rows;
  }

 private:
  /// A column that has yet to be widened is cast as its next load will cast it. One of any other
  /// type goes by way of JSON, where no value can fail the statement.
  void select(const Field& field) {
    const std::optional<Table::Stored> stored = table_.find(field);
    std::string name = stored ? quote_identifier(stored->column.name) : "NULL";
    // As JSON, an array would show no difference between a null element and one that says null.
    const bool is_native = stored && stored->is_as_made && stored->column.is_native;
    const std::optional<Field> texts = is_native ? as_list_of_text(field) : std::nullopt;
    if (texts) name = fmt::format("CAST({} AS {})", name, database_.native_type_of(*texts).value());
    const bool is_cast = !is_json(field) && (!stored || stored->is_as_made);
    const Type type = is_cast ? field.type : Type{Kind::kString};
    values_.push_back({is_cast || !stored
                           ? fmt::format("CAST({} AS {})", name, database_.type_of(type))
                           : database_.as_json(name),
                       type});
    parsed_as_.emplace_back();
    if (!is_cast && field.type.kind != Kind::kJson) parsed_as_.back() = texts.value_or(field);
  }

  void hand_over(arrow::ArrayVector page) const {
    for (auto&& [values, field] : std::views::zip(page, parsed_as_)) {
      if (field) values = parse_json_column(*field, *values);
    }
    request_.take(*arrow::RecordBatch::Make(schema_, page.front()->length(), page));
  }

  /// A condition on those of the keys' columns that plain equality can test. Empty if none can.
  std::string has_key() const {
    const arrow::RecordBatch& keys = *request_.keys;
    if (keys.num_rows() == 0) return "FALSE";
    if (const std::size_t most = database_.dialect().max_listed;
        most > 0 && std::cmp_greater(keys.num_rows(), most)) {
      return "";
    }
    std::vector<std::string> names;
    std::vector<std::string> tuples(keys.num_rows());
    for (const auto& [index, values] : std::views::enumerate(keys.columns())) {
      const Field* field = request_.schema.root.child(keys.column_name(static_cast<int>(index)));
      if (field == nullptr || is_json(*field) || values->null_count() > 0 ||
          !values->type()->Equals(*arrow_type(field->type)))
        continue;
      const std::optional<Table::Stored> stored = table_.find(*field);
      if (!stored || !stored->is_as_made) continue;
      for (auto&& [row, tuple] : std::views::enumerate(tuples)) {
        tuple += (names.empty() ? "" : ", ") + database_.constant(*values, row, stored->column);
      }
      // A column of UUIDs may be due to become text.
      const std::string name = quote_identifier(stored->column.name);
      names.push_back(
          field->type.kind != Kind::kString
              ? name
              : fmt::format("CAST({} AS {})", name, database_.type_of_column(stored->column)));
    }
    if (names.empty()) return "";
    return fmt::format("({}) IN (SELECT * FROM (VALUES ({})) AS wanted)", fmt::join(names, ", "),
                       fmt::join(tuples, "), ("));
  }

  Table& table_;
  Database& database_;
  const ExportRequest& request_;
  std::shared_ptr<arrow::Schema> schema_;
  // For each column.
  std::vector<Unload::Value> values_;
  std::vector<std::optional<Field>> parsed_as_;
};

}  // namespace

// One statement sees one moment in every warehouse, and gives rows only if the entry is unchanged
// at that moment. So loads can go on while the rows are fetched.
bool export_rows(Table& table, const ExportRequest& request) try {
  if (!table.exists()) return true;
  std::vector<std::string> conditions;
  if (auto unchanged = table.is_unchanged_in_sql()) conditions.push_back(*std::move(unchanged));
  const bool is_guarded = !conditions.empty();
  const std::int64_t rows = Export(table, request).run(std::move(conditions));
  return (is_guarded && rows > 0) || table.is_unchanged();
} catch (const Error& error) {
  // The statement may have named a column that has just gone.
  if (error.kind() != ErrorKind::kConfig || table.is_unchanged()) throw;
  return false;
}

}  // namespace skippr::warehouse

#include "sql/plan.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "schema/names.h"
#include "sql/select_list.h"

namespace skippr::sql {
namespace {

using nlohmann::json;
using Test = Filter::Test;

/// It has no statistics, and takes no filters or projections into itself.
constexpr std::string_view kStandIn = "repeat_row";
/// A stand-in has this many rows more than its index.
constexpr std::size_t kStandInRows = 1'000'000;

/// Any other might run SQL of its own, or consume a pipe while it is planned.
constexpr auto kHarmlessFunctions =
    std::to_array<std::string_view>({"generate_series", "json_each", "range", "unnest"});

struct Comparison {
  std::string_view name;
  Test test;
  /// With the operands swapped.
  Test mirrored;
};

constexpr auto kComparisons = std::to_array<Comparison>({
    {"COMPARE_EQUAL", Test::kEqual, Test::kEqual},
    {"COMPARE_NOTEQUAL", Test::kNotEqual, Test::kNotEqual},
    {"COMPARE_LESSTHAN", Test::kLess, Test::kGreater},
    {"COMPARE_LESSTHANOREQUALTO", Test::kAtMost, Test::kAtLeast},
    {"COMPARE_GREATERTHAN", Test::kGreater, Test::kLess},
    {"COMPARE_GREATERTHANOREQUALTO", Test::kAtLeast, Test::kAtMost},
});

bool has(const json& node, const char* key, std::string_view text) {
  const auto found = node.find(key);
  return found != node.end() && found->is_string() && found->get_ref<const std::string&>() == text;
}

/// What one of DuckDB's json_serialize functions makes of `sql`. Nothing if it cannot, for which
/// the query itself may yet give the reason, or if a constant is one that JSON lacks, like NaN.
std::optional<json> serialize(Database& database, std::string_view function, const std::string& sql,
                              std::string_view options) {
  try {
    database.execute(
        fmt::format("SELECT {}({}{})::VARCHAR", function, quote_literal(sql), options));
    const auto batch = database.next();
    const auto text = static_cast<const arrow::StringArray&>(*batch->column(0)).GetView(0);
    json parsed = json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_object() && parsed["error"] == false) return parsed;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConfig) throw;
  }
  return std::nullopt;
}

bool is_harmless(const json& node) {
  if (!node.is_structured()) return true;
  if (has(node, "type", "TABLE_FUNCTION") &&
      !std::ranges::contains(kHarmlessFunctions, node.at("function").value("function_name", ""))) {
    return false;
  }
  // That is a file, which binding would read from. It may be a pipe.
  if (has(node, "type", "BASE_TABLE") &&
      node.value("table_name", "").find_first_of("./") != std::string::npos) {
    return false;
  }
  return std::all_of(node.begin(), node.end(), is_harmless);
}

/// The parse tree of `sql`, if that can be planned ahead.
std::optional<json> parse_plain_query(Database& database, const std::string& sql) {
  auto parsed = serialize(database, "json_serialize_sql", sql, "");
  if (!parsed || parsed->at("statements").size() != 1 || !is_harmless(*parsed)) return std::nullopt;
  return parsed;
}

/// Gathers the names in a parse tree. It errs towards more.
class NameFinder {
 public:
  std::optional<ColumnNames> find(const json& tree) && {
    visit(tree);
    const auto is_whole_row = [&](const std::string& name) { return tables_.contains(name); };
    if (reads_unnamed_ || std::ranges::any_of(values_, is_whole_row)) return std::nullopt;
    return std::move(names_);
  }

 private:
  static std::string lower(const json& name) { return ascii_lower(name.get<std::string>()); }

  /// DuckDB's catalog would show which columns the views have.
  static bool is_catalog(const json& table) {
    constexpr std::array kPrefixes = {"information_schema", "pg_", "duckdb_", "sqlite_", "pragma_"};
    return std::ranges::any_of(kPrefixes, [&](const char* prefix) {
      return lower(table.at("schema_name")).starts_with(prefix) ||
             lower(table.at("table_name")).starts_with(prefix);
    });
  }

  void visit(const json& node) {
    if (node.is_string()) names_.insert(lower(node));
    if (!node.is_structured()) return;
    reads_unnamed_ |= has(node, "class", "STAR") || has(node, "class", "POSITIONAL_REFERENCE") ||
                      has(node, "ref_type", "NATURAL") || has(node, "type", "PIVOT") ||
                      has(node, "type", "SHOW_REF");
    if (has(node, "type", "BASE_TABLE")) {
      reads_unnamed_ |= is_catalog(node) || !node.at("column_name_alias").empty();
      tables_.insert(lower(node.at("table_name")));
      if (!has(node, "alias", "")) tables_.insert(lower(node.at("alias")));
    } else if (has(node, "class", "COLUMN_REF")) {
      values_.insert(lower(node.at("column_names").back()));
    } else if (has(node, "class", "FUNCTION") || has(node, "class", "WINDOW")) {
      values_.insert(lower(node.at("schema")));  // `t.f()` is `f(t)`.
    }
    for (const json& child : node) visit(child);
  }

  ColumnNames names_;
  /// What tables go by, and what is used as a value. A table's value is its whole row.
  ColumnNames tables_;
  ColumnNames values_;
  bool reads_unnamed_ = false;
};

std::optional<Scalar> to_scalar(const json& value, Kind kind) {
  if (kind == Kind::kBoolean) return __int128{value.get<bool>() ? 1 : 0};
  if (kind == Kind::kFloat || kind == Kind::kDouble) return value.get<double>();
  if (kind == Kind::kString || kind == Kind::kJson) return value.get<std::string>();
  if (!is_number(kind) && !is_temporal(kind)) return std::nullopt;
  if (!value.is_object()) return __int128{value.get<std::int64_t>()};
  return (__int128{value.at("upper").get<std::int64_t>()} << 64) +
         value.at("lower").get<std::uint64_t>();
}

/// Turns expressions over one stand-in into filters. What it does not know lets every row pass.
class Translator {
 public:
  explicit Translator(const Schema& schema) : schema_(schema) {}

  Filter combine(Test test, const json& expressions) const {
    Filter filter{.test = test};
    for (const json& expression : expressions) filter.operands.push_back(translate(expression));
    return filter;
  }

 private:
  Filter translate(const json& node) const {
    const auto& type = node.at("type").get_ref<const std::string&>();
    if (type == "CONJUNCTION_AND") return combine(Test::kAll, node.at("children"));
    if (type == "CONJUNCTION_OR") return combine(Test::kAny, node.at("children"));
    if (type == "OPERATOR_IS_NULL") return check(node.at("children").at(0), Test::kNull);
    if (type == "OPERATOR_IS_NOT_NULL") return check(node.at("children").at(0), Test::kNotNull);
    if (type == "OPERATOR_NOT") return check(node.at("children").at(0), Test::kEqual, 0);
    if (type == "COMPARE_IN") return one_of(node.at("children"));
    if (type == "COMPARE_BETWEEN") return between(node);
    if (is_call(node, "prefix")) return starts_with(node.at("children"));
    if (const auto* known = std::ranges::find(kComparisons, type, &Comparison::name);
        known != kComparisons.end()) {
      return column(node.at("left")) != nullptr
                 ? compare(node.at("left"), known->test, node.at("right"))
                 : compare(node.at("right"), known->mirrored, node.at("left"));
    }
    return check(node, Test::kEqual, 1);
  }

  static bool is_call(const json& node, std::string_view function) {
    return has(node, "type", "BOUND_FUNCTION") && has(node, "name", function);
  }

  /// The field that `node` is, with no cast or collation, or null.
  const Field* column(const json& node) const {
    if (has(node, "type", "BOUND_REF")) {
      const auto index = node.at("index").get<std::size_t>();
      return index < schema_.root.children.size() ? &schema_.root.children[index] : nullptr;
    }
    if (!is_call(node, "struct_extract")) return nullptr;
    const Field* parent = column(node.at("children").at(0));
    const json& name = node.at("children").at(1);
    if (parent == nullptr || !has(name, "type", "VALUE_CONSTANT")) return nullptr;
    return parent->child(name.at("value").at("value").get<std::string>());
  }

  Filter check(const json& subject, Test test, Scalar value = {}) const {
    const Field* field = column(subject);
    if (field == nullptr || field->id == 0 || is_nested(field->type.kind)) return {};
    return {.test = test, .field_id = field->id, .type = field->type, .value = std::move(value)};
  }

  Filter compare(const json& subject, Test test, const json& other) const {
    const Field* field = column(subject);
    if (field == nullptr || !has(other, "type", "VALUE_CONSTANT")) return {};
    const json& constant = other.at("value");
    if (constant.at("is_null") == true || constant.at("type") != subject.at("return_type")) {
      return {};
    }
    auto value = to_scalar(constant.at("value"), field->type.kind);
    return value ? check(subject, test, *std::move(value)) : Filter();
  }

  Filter one_of(const json& operands) const {
    Filter filter{.test = Test::kAny};
    for (std::size_t index = 1; index < operands.size(); ++index) {
      filter.operands.push_back(compare(operands[0], Test::kEqual, operands[index]));
    }
    return filter;
  }

  Filter between(const json& node) const {
    const Test above = node.at("lower_inclusive") == true ? Test::kAtLeast : Test::kGreater;
    const Test below = node.at("upper_inclusive") == true ? Test::kAtMost : Test::kLess;
    return {.operands = {compare(node.at("input"), above, node.at("lower")),
                         compare(node.at("input"), below, node.at("upper"))}};
  }

  Filter starts_with(const json& operands) const {
    const Filter first = compare(operands.at(0), Test::kAtLeast, operands.at(1));
    const auto* prefix = std::get_if<std::string>(&first.value);
    if (prefix == nullptr) return {};
    // No text has that byte.
    return {.operands = {first, check(operands.at(0), Test::kLess, *prefix + '\xff')}};
  }

  const Schema& schema_;
};

/// Adds to `filters` an operand for each scan at or below `node`, which is a child of `parent`.
void collect(const json& node, const json& parent, std::span<const Schema* const> tables,
             std::vector<Filter>& filters) {
  if (has(node, "type", "LOGICAL_GET") && has(node, "name", kStandIn)) {
    const json& rows = node.at("named_parameters").at(0).at("value").at("value");
    const std::size_t index = rows.get<std::size_t>() - kStandInRows;
    Filter& filter = filters.at(index).operands.emplace_back();
    if (has(parent, "type", "LOGICAL_FILTER")) {
      filter = Translator(*tables[index]).combine(Test::kAll, parent.at("expressions"));
    }
  }
  if (const auto children = node.find("children"); children != node.end()) {
    for (const json& child : *children) collect(child, node, tables, filters);
  }
}

}  // namespace

bool can_plan_ahead(Database& database, const std::string& sql) {
  return parse_plain_query(database, sql).has_value();
}

std::optional<ColumnNames> named_columns(Database& database, const std::string& sql) try {
  const auto tree = parse_plain_query(database, sql);
  return tree ? NameFinder().find(*tree) : std::nullopt;
} catch (const json::exception&) {
  return std::nullopt;
}

Schema used_columns(const Schema& schema, const TableView& table, const ColumnNames& names) {
  Schema used{schema.version, schema.last_id};
  const std::vector<Field>& visible = table.schema.root.children;
  for (const Field& column : schema.root.children) {
    // It takes one column to count rows.
    const bool is_first = !visible.empty() && column.name == visible.front().name;
    if (is_first || names.contains(ascii_lower(column.name)) || decides_rows(table, column)) {
      used.root.children.push_back(column);
    }
  }
  return used;
}

bool can_bind(Database& database, const std::string& sql) {
  return serialize(database, "json_serialize_plan", sql, "").has_value();
}

std::string select_stand_in(const Schema& schema, std::size_t index) {
  if (schema.root.children.empty()) return "SELECT " + select_list(schema, {});
  std::vector<std::string> values;
  std::vector<std::string> names;
  for (const Field& field : schema.root.children) {
    values.push_back(fmt::format("CAST(NULL AS {})", sql_type(field)));
    names.push_back(quote_identifier(field.name));
  }
  return fmt::format("FROM {}({}, num_rows = {}) AS stand_in({})", kStandIn,
                     fmt::join(values, ", "), kStandInRows + index, fmt::join(names, ", "));
}

std::vector<Filter> plan_filters(Database& database, const std::string& sql,
                                 std::span<const Schema* const> tables) {
  database.execute("BEGIN");
  // One would turn a long IN into a join, and the other believe the stand-ins' sizes.
  database.execute("SET disabled_optimizers = 'in_clause,statistics_propagation'");
  const auto planned = serialize(database, "json_serialize_plan", sql, ", optimize := true");
  database.execute("RESET disabled_optimizers");
  if (!planned) return {};

  std::vector<Filter> filters(tables.size(), Filter{.test = Test::kAny});
  try {
    collect(planned->at("plans").at(0), {}, tables, filters);
  } catch (const json::exception&) {
    return {};
  }
  for (std::size_t index = 0; index < tables.size(); ++index) {
    if (tables[index]->root.children.empty()) filters[index] = {};
  }
  return filters;
}

}  // namespace skippr::sql

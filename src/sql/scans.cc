#include "sql/scans.h"

#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "io/projection.h"
#include "io/thread_pool.h"
#include "parquet/reader.h"
#include "schema/arrow_schema.h"
#include "schema/names.h"
#include "sql/database.h"
#include "sql/s3_access.h"
#include "sql/select_list.h"
#include "store/object_store.h"

namespace skippr::sql {
namespace {

/// Footers that are fetched from an object store at once.
constexpr int kRemoteReaders = 16;

/// Files that one call of read_parquet() can read together.
struct Shape {
  std::shared_ptr<arrow::Schema> columns;
  std::vector<std::string> literals;
  std::vector<std::int64_t> numbers;
  /// For read_parquet(), each after a comma.
  std::string options;

  void add(const NumberedFile& file);
};

/// read_parquet() takes every local path for a glob.
std::string file_literal(std::string_view uri) {
  if (is_remote(uri)) return quote_literal(uri);
  std::string escaped;
  for (const char c : local_path(uri).string()) {
    escaped += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return quote_literal(escaped);
}

void Shape::add(const NumberedFile& file) {
  literals.push_back(file_literal(file.uri));
  numbers.push_back(file.number);
}

/// Reads the files' footers, from `store` if they are remote.
std::vector<Shape> group_by_shape(std::span<const NumberedFile> files, ObjectStore* store) {
  std::optional<ThreadPool> pool;
  std::vector<std::future<std::shared_ptr<arrow::Schema>>> footers;
  for (const NumberedFile& file : files) {
    const auto read = [store, &uri = file.uri] {
      const std::string name = is_remote(uri) ? uri : local_path(uri).string();
      const auto opened = is_remote(uri) ? store->open(uri) : open_local_file(name);
      const auto columns = ParquetReader(opened, name).schema()->RemoveMetadata();
      require_field_ids(*columns, name);
      return columns;
    };
    if (is_remote(file.uri) && !pool) pool.emplace(kRemoteReaders);
    footers.push_back(pool ? pool->submit(read) : std::async(std::launch::deferred, read));
  }

  std::vector<Shape> shapes;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto columns = footers[index].get();
    auto shape = std::ranges::find_if(shapes, [&](const Shape& known) {
      return known.columns->Equals(*columns, /*check_metadata=*/true);
    });
    if (shape == shapes.end()) shape = shapes.insert(shape, Shape{columns});
    shape->add(files[index]);
  }
  return shapes;
}

/// The shapes of `files`, whose numbers are their indexes in `lake`. Local footers are cheap, and
/// DuckDB plans better with them.
std::vector<Shape> shapes_in(const LandedFiles& lake, std::span<const NumberedFile> files) {
  if (files.empty() || !lake.common_schema || !is_remote(lake.location)) {
    return group_by_shape(files, lake.store);
  }
  Shape shape{arrow_schema(*lake.common_schema)};
  std::int64_t rows = 0;
  for (const NumberedFile& file : files) {
    shape.add(file);
    rows += lake.files[file.number].rows;
  }
  std::vector<std::string> columns;
  for (const Field& field : lake.common_schema->root.children) {
    columns.push_back(fmt::format("{}: {{name: {}, type: {}, default_value: NULL}}", field.id,
                                  quote_literal(field.name), quote_literal(sql_type(field))));
  }
  shape.options = fmt::format(", explicit_cardinality = {}, schema = MAP {{{}}}", rows,
                              fmt::join(columns, ", "));
  return {std::move(shape)};
}

/// Without the fixed options, a folder named `day=1` would override the column `day`, and
/// statistics, which leave out NaN, would hide it from a filter.
std::string read_parquet(std::span<const std::string> literals, std::string_view options = {}) {
  return fmt::format("read_parquet([{}], hive_partitioning = false, can_have_nan = true{})",
                     fmt::join(literals, ", "), options);
}

std::string scan_shape(const Schema& schema, const Shape& shape,
                       const std::map<int, int>* field_ids, bool with_place) {
  arrow::FieldVector columns = shape.columns->fields();
  if (!with_place) {
    return fmt::format("SELECT {} FROM {} AS file", select_list(schema, columns, field_ids),
                       read_parquet(shape.literals, shape.options));
  }
  // A stored column would hide the one of the same name that DuckDB adds.
  std::vector<std::string> aliases;
  for (auto& column : columns) {
    const std::string name = ascii_lower(column->name());
    if (name == "file_index" || name == "file_row_number") column = column->WithName('$' + name);
    aliases.push_back(quote_identifier(column->name()));
  }
  return fmt::format(
      "SELECT {}, (([{}]::BIGINT[])[file.file_index::BIGINT + 1] << {}) + file.file_row_number "
      "AS {} FROM {} AS file({})",
      select_list(schema, columns, field_ids), fmt::join(shape.numbers, ", "), kRowBits, kPlace,
      read_parquet(shape.literals, shape.options), fmt::join(aliases, ", "));
}

std::string scan_shapes(const Schema& schema, std::span<const Shape> shapes,
                        const std::map<int, int>* field_ids, bool with_place) {
  if (shapes.empty()) {
    return fmt::format("SELECT {}{} WHERE false", select_list(schema, {}),
                       with_place ? fmt::format(", 0::BIGINT AS {}", kPlace) : "");
  }
  std::vector<std::string> selects;
  for (const Shape& shape : shapes) {
    selects.push_back(scan_shape(schema, shape, field_ids, with_place));
  }
  return fmt::to_string(fmt::join(selects, "\nUNION ALL\n"));
}

/// The kPlace of each deleted row of `files`, whose numbers are their indexes in `lake`.
std::string select_deleted(const LandedFiles& lake, std::span<const NumberedFile> files) {
  std::map<std::string_view, std::size_t> indexes;
  std::vector<std::string> literals;
  std::vector<std::string> targets;
  for (const NumberedFile& file : files) {
    std::vector<std::size_t> own;
    for (const std::string& uri : lake.files[file.number].deletes) {
      const auto [entry, is_new] = indexes.emplace(uri, literals.size());
      if (is_new) literals.push_back(file_literal(uri));
      own.push_back(entry->second);
    }
    targets.push_back(fmt::format("({}, {}::BIGINT, [{}])", quote_literal(file.uri), file.number,
                                  fmt::join(own, ", ")));
  }
  return fmt::format(
      "SELECT (target.number << {}) + gone.pos AS {} FROM {} AS gone "
      "JOIN (VALUES {}) AS target(uri, number, deletes) "
      "ON gone.file_path = target.uri AND list_contains(target.deletes, gone.file_index)",
      kRowBits, kPlace, read_parquet(literals), fmt::join(targets, ", "));
}

}  // namespace

std::string scan_wal(const Schema& schema, std::span<const NumberedFile> files, ObjectStore* bucket,
                     bool with_place) {
  return scan_shapes(schema, group_by_shape(files, bucket), nullptr, with_place);
}

std::string scan_lake(const Schema& schema, const LandedFiles& lake, const Filter& wanted) {
  std::vector<NumberedFile> whole;
  std::vector<NumberedFile> holed;
  for (std::int64_t index = 0; index < std::ssize(lake.files); ++index) {
    const LandedFile& file = lake.files[index];
    const auto range_of = [&](int wal_id) {
      const auto id = lake.field_ids.find(wal_id);
      return id == lake.field_ids.end() ? ValueRange() : file.range(id->second);
    };
    if (wanted.may_match(range_of)) {
      (file.deletes.empty() ? whole : holed).push_back({file.uri, index});
    }
  }
  std::string rest = scan_shapes(schema, shapes_in(lake, whole), &lake.field_ids, false);
  if (holed.empty()) return rest;
  return fmt::format(
      "SELECT * EXCLUDE ({0}) FROM ({1}) ANTI JOIN ({2}) USING ({0})\nUNION ALL\n{3}", kPlace,
      scan_shapes(schema, shapes_in(lake, holed), &lake.field_ids, true),
      select_deleted(lake, holed), rest);
}

}  // namespace skippr::sql

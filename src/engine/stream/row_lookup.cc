#include "engine/stream/row_lookup.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/ingest/row_keys.h"
#include "io/arrow_status.h"
#include "io/arrow_text.h"
#include "io/projection.h"
#include "rows/take_rows.h"
#include "schema/arrow_schema.h"
#include "schema/names.h"
#include "sql/plan.h"

namespace skippr {
namespace {

/// SQL that the wanted rows meet in one column of their key, and as few others as it can tell.
std::string condition_on(const Field& part, const arrow::Array& values) {
  const Kind kind = part.type.kind;
  if (kind == Kind::kFloat || kind == Kind::kDouble || values.null_count() > 0) return "true";
  std::set<std::string> literals;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    const std::string text = value_text(values, row);
    if (text.contains('\0')) return "true";
    const std::string literal = sql::quote_literal(text);
    literals.insert(kind == Kind::kBinary ? fmt::format("from_base64({})", literal) : literal);
  }
  return fmt::format("{} IN ({})", quote_identifier(part.name), fmt::join(literals, ", "));
}

}  // namespace

/// One look-up, which goes from the newest rows to the oldest until no key is missing.
class RowLookup::Search {
 public:
  Search(const Rows& keys, const Schema& columns, std::int64_t max_bytes)
      : columns_(columns), room_(max_bytes), shape_(keys->schema()), keys_(keys) {
    for (RowKey& row : keys_of({&keys, 1}, columns)) missing_.insert(std::move(row.key));
  }

  bool is_done() const { return missing_.empty() || room_ < 0; }

  /// `rows` match the columns by name.
  void search(const Rows& rows) {
    std::vector<std::int64_t> places;
    const std::vector<RowKey> keys = keys_of({&rows, 1}, columns_);
    for (const auto& [place, row] : keys | std::views::enumerate | std::views::reverse) {
      // A row that has been deleted may be on its way to another key.
      if (row.deletes || missing_.erase(row.key) == 0) continue;
      found_.places.emplace(row.key, std::ssize(found_.places));
      places.push_back(place);
    }
    if (places.empty()) return;
    found_.batches.push_back(take_rows(project(*rows, shape_, {FieldMatch::By::kName}), places));
    room_ -= arrow::util::TotalBufferSize(*found_.batches.back());
  }

  /// A query for the wanted rows among those of the SELECT `rows`, which has these `stored`
  /// columns.
  std::string select_from(const std::string& rows, const Schema& stored) const {
    std::vector<std::string> names;
    std::vector<std::string> conditions{"true"};
    for (const Field& column : columns_.root.children) {
      const Field* own = stored.root.child(column.name);
      if (own == nullptr || !own->is_stored()) continue;
      names.push_back(quote_identifier(column.name));
      if (column.merge_part == MergePart::kKey)
        conditions.push_back(condition_on(column, *keys_->GetColumnByName(column.name)));
    }
    return fmt::format("SELECT {} FROM ({}) WHERE {}",
                       names.empty() ? "NULL" : fmt::to_string(fmt::join(names, ", ")), rows,
                       fmt::join(conditions, " AND "));
  }

  TableSlice slice() const {
    TableSlice slice;
    std::vector<int> key_columns;
    for (const Field& column : columns_.root.children) {
      if (column.merge_part == MergePart::kMutation || !column.is_stored()) continue;
      slice.columns.push_back(column.name);
      if (column.merge_part == MergePart::kKey)
        key_columns.push_back(shape_->GetFieldIndex(column.name));
    }
    if (!key_columns.empty()) slice.keys = check(keys_->SelectColumns(key_columns), "select keys");
    return slice;
  }

  std::optional<RowLookup::Found> found() && {
    return room_ < 0 ? std::nullopt : std::optional(std::move(found_));
  }

 private:
  const Schema& columns_;
  std::int64_t room_;
  std::shared_ptr<arrow::Schema> shape_;
  Rows keys_;
  std::unordered_set<std::string> missing_;
  RowLookup::Found found_;
};

TableReader& RowLookup::reader() { return reader_ ? *reader_ : reader_.emplace(pipeline_); }

bool RowLookup::is_possible() {
  if (!is_possible_) is_possible_ = reader().can_read();
  return *is_possible_;
}

std::unique_ptr<sql::Database> RowLookup::open_database(const sql::RemoteFolders& folders) const {
  sql::DatabaseOptions options = sql_limits(pipeline_.resolved);
  options.threads = 1;  // Each would hold a row group of large values.
  options.httpfs = !folders.empty();
  auto database = std::make_unique<sql::Database>(options, pipeline_.runtime.stop);
  // The cache would fill the memory, and the names of temporary files recur.
  database->execute("SET enable_external_file_cache = false");
  if (!folders.empty()) sql::grant_remote_access(*database, folders);
  return database;
}

/// The table has at most one row for a key.
void RowLookup::scan(const sql::TableView& table, Search& search) {
  sql::RemoteFolders folders;
  sql::add_remote_folders(table, folders);
  // Credentials expire, so a database that has been given some serves only once.
  auto database = database_ && folders.empty() ? std::move(database_) : open_database(folders);

  const Schema* schema = &table.schema;
  std::vector<sql::Filter> filters;
  if (!table.lake.files.empty()) {
    const std::string stand_in = sql::select_stand_in(*schema, 0);
    filters = sql::plan_filters(*database, search.select_from(stand_in, *schema), {&schema, 1});
    database->execute("ROLLBACK");  // Planning begins a transaction.
  }
  const std::string all = sql::select_table(table, filters.empty() ? sql::Filter() : filters[0]);
  database->execute(search.select_from(all, *schema));
  for (Rows rows; !search.is_done() && (rows = database->next());) search.search(rows);
  database->execute("SELECT 1");  // Ends the scan, which holds memory and open files.
  if (folders.empty()) database_ = std::move(database);
}

std::optional<RowLookup::Found> RowLookup::lookup(const std::string& table, const Rows& keys,
                                                  const Schema& columns, std::int64_t max_bytes) {
  Search search(keys, columns, max_bytes);
  for (const Rows& rows : committer_.rows_in_memory(table) | std::views::reverse) {
    if (!search.is_done()) search.search(rows);
  }
  if (const auto written = search.is_done() ? std::nullopt : committer_.written_rows(table)) {
    sql::TableView view =
        sql::view_of_segments(table, written->schema, written->segments, pipeline_.folder);
    // With that schema the view merges.
    view.wal_schema = written->schema;
    scan(view, search);
  }
  if (!search.is_done() && is_possible()) {
    const sql::Snapshot snapshot = reader().snapshot(table, search.slice());
    if (!snapshot.tables.empty()) scan(snapshot.tables.front(), search);
  }
  return std::move(search).found();
}

}  // namespace skippr

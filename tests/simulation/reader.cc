#include "simulation/reader.h"

#include <algorithm>
#include <iterator>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include "engine/pipeline.h"
#include "io/arrow_text.h"
#include "parquet/reader.h"
#include "schema/file_id.h"
#include "sql/snapshot.h"
#include "store/object_store.h"

namespace skippr::simulation {
namespace {

namespace fs = std::filesystem;

/// A number is the same whether or not its column has widened.
std::string json_of(const arrow::Array& column, std::int64_t row) {
  const std::string text = value_text(column, row);
  if (column.type_id() == arrow::Type::STRING) return '"' + text + '"';
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

/// Drains a ParquetReader or a Database. Of a deadletter, it takes only the record.
void add_rows(auto& batches, RowBag& rows) {
  while (const auto batch = batches.next()) {
    const bool are_deadletters = batch->GetColumnByName("record") != nullptr;
    for (std::int64_t index = 0; index < batch->num_rows(); ++index) {
      Row row;
      for (int column = 0; column < batch->num_columns(); ++column) {
        const std::string& name = batch->column_name(column);
        const bool is_wanted = are_deadletters ? name == "record" : name != kFileIdColumn;
        if (batch->column(column)->IsNull(index) || !is_wanted) continue;
        row[name] = json_of(*batch->column(column), index);
      }
      rows.insert(std::move(row));
    }
  }
}

void add_file(const fs::path& file, RowBag& rows) {
  ParquetReader reader(open_local_file(file), file);
  add_rows(reader, rows);
}

/// A folder has no transaction, so a row may be both there and in the WAL. It is counted once for
/// that, but twice if either has it twice.
RowBag read_folder_and_wal(const fs::path& folder, const sql::TableView& table) {
  RowBag in_folder;
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".parquet") add_file(entry.path(), in_folder);
  }
  RowBag in_wal;
  for (const sql::WalFile& file : table.wal) add_file(local_path(file.uri), in_wal);
  RowBag all;
  std::ranges::set_union(in_folder, in_wal, std::inserter(all, all.end()));
  return all;
}

}  // namespace

// Trials give the same names and times to files of different content.
Reader::Reader() { database_.execute("SET enable_external_file_cache = false"); }

Contents Reader::read(const Config& config, Scope scope) {
  const Pipeline pipeline(config, "p", {});
  sql::Snapshot snapshot =
      sql::take_snapshot("p", pipeline.folder, pipeline.sink.get(), std::identity(), {});
  const auto view_of = [&](const std::string& name, bool has_sink) {
    const auto found = std::ranges::find(snapshot.tables, name, &sql::TableView::name);
    sql::TableView view = found != snapshot.tables.end() ? *found : sql::TableView();
    if (has_sink && scope == Scope::kDelivered) view.wal.clear();
    return view;
  };

  Contents contents;
  contents.deadletters =
      read_folder_and_wal(pipeline.deadletter_sink->local_paths()[0], view_of("_dl_p", true));
  const sql::TableView table = view_of("t", pipeline.sink != nullptr);
  if (pipeline.sink && pipeline.resolved.data_sink->spec.plugin == "File") {
    contents.rows = read_folder_and_wal(pipeline.sink->local_paths()[0], table);
  } else if (!table.name.empty()) {
    database_.execute(sql::select_table(table, {}));
    add_rows(database_, contents.rows);
  }
  return contents;
}

}  // namespace skippr::simulation

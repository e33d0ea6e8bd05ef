#include "engine/files/loaded_rows.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "connector/audit.h"
#include "engine/files/feed.h"
#include "schema/file_id.h"
#include "wal/reset_note.h"

namespace skippr {

std::string LoadedRows::describe_gone(const std::string& key) const {
  if (inventory_.skipped.contains(key)) return "rows of the skipped file " + without_marks(key);
  const std::string path =
      key.substr(key.starts_with(kKeptThroughReset) ? kKeptThroughReset.size() : 0);
  return path.starts_with(kDisplacedPrefix) ? "rows of a deleted file"
                                            : "rows of the deleted file " + without_marks(path);
}

const Provenance& LoadedRows::of_file(std::int64_t id) {
  if (!by_file_) {
    by_file_.emplace();
    for (const std::string& table : wal_.tables | std::views::keys) {
      for (const auto& entry : provenance_(table)) (*by_file_)[entry.first.file].insert(entry);
    }
  }
  return (*by_file_)[id];
}

bool LoadedRows::can_take_out(const FileRecord& record) {
  return !record.has_unknown_rows &&
         std::ranges::all_of(of_file(record.id), [&](const auto& entry) {
           const Schema& schema = wal_.tables.at(entry.first.table).schema;
           const Field* column = file_id_column(schema);
           return column != nullptr && column->id == entry.second.file_column && !merge_key(schema);
         });
}

bool LoadedRows::has_overwritten(const FileRecord& record) {
  if (!record.has_overwritten_rows) return false;
  // A version has displaced the earlier ones if it had rows for all of their partitions.
  const Provenance& rows = of_file(record.id);
  return std::ranges::any_of(rows, [&](const auto& entry) {
    return entry.first.partition.empty() || entry.second.commit != rows.begin()->second.commit;
  });
}

std::optional<std::string> LoadedRows::find_others(const std::string& table,
                                                   const std::set<std::int64_t>& expendable) const {
  const auto stored = wal_.tables.find(table);
  if (stored == wal_.tables.end()) return std::nullopt;
  std::int64_t others = stored->second.rows - stored->second.displaced_rows;
  for (const auto& [origin, entry] : provenance_(table)) {
    if (origin.file == kNoFile) continue;
    if (!expendable.contains(origin.file)) return describe(origin.file);
    others -= entry.rows;
  }
  return others > 0 ? std::optional(counted(others, "row") + " from no file") : std::nullopt;
}

bool LoadedRows::has_rows_from_no_file(const std::string& table) const {
  std::set<std::int64_t> files;
  for (const RowOrigin& origin : provenance_(table) | std::views::keys) files.insert(origin.file);
  return find_others(table, files).has_value();
}

std::string LoadedRows::describe(std::int64_t id) const {
  if (id == kUnknownFile) return "rows whose files are not known";
  for (const ListedFile& listed : inventory_.files) {
    if (listed.file.id == id) return "rows from an earlier state of " + display_name(listed.file);
  }
  for (const auto& [key, record] : inventory_.gone) {
    if (record.id == id) return describe_gone(key);
  }
  return "rows of a deleted file";
}

bool LoadedRows::has_foreign_rows(const std::string& table) const {
  Sink* sink = pipeline_.sink.get();
  const auto holdings =
      sink != nullptr ? sink->audit({table, pipeline_.runtime.stop}) : std::nullopt;
  if (!holdings || holdings->rows == 0) return false;
  const std::optional<ExpectedRows>& expected = holdings->expected;
  return !expected || holdings->rows > expected->rows || expected->rows > expected->taken;
}

bool LoadedRows::may_be_edited(const std::string& table) const {
  if (!pipeline_.sink) return false;
  const auto holdings = pipeline_.sink->audit({table, pipeline_.runtime.stop});
  return !holdings || !holdings->has_history || !holdings->incidents.empty() ||
         (holdings->expected && holdings->rows != holdings->expected->rows);
}

}  // namespace skippr

#include "engine/load/lost_rows.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/table_reader.h"
#include "schema/names.h"

namespace skippr {
namespace {

bool has_key(const Field& field) {
  return field.merge_part == MergePart::kKey || std::ranges::any_of(field.children, has_key);
}

/// Rows compare by these, as text, so that a key may change its type.
struct Comparison {
  /// Top-level columns.
  std::vector<std::string> columns;
  /// In SQL.
  std::vector<std::string> values;
  bool by_key = false;

  /// Adds what `old_parent` and `new_parent`, which SQL calls `prefix`, have in common.
  void add(const Field& old_parent, const Field& new_parent, const std::string& prefix,
           bool by_old_key) {
    for (const Field& old : old_parent.children) {
      const Field* now = new_parent.child(old.name);
      if (now == nullptr || old.role != Role::kValue || !old.is_stored() || !now->is_stored())
        continue;
      const bool is_alike = describe_type(old) == describe_type(*now);
      if (by_key ? !has_key(by_old_key ? old : *now) : !is_alike) continue;
      if (prefix.empty()) columns.push_back(old.name);
      const std::string value = prefix + quote_identifier(old.name);
      if (old.type.kind == Kind::kStruct && is_alike) {
        add(old, *now, value + '.', by_old_key);
      } else {
        values.push_back(value + "::VARCHAR");
      }
    }
  }
};

}  // namespace

std::optional<std::int64_t> count_lost_rows(const Pipeline& pipeline, const std::string& table,
                                            const Schema& before, const Schema& after,
                                            std::span<const Segment> segments) try {
  Comparison comparison{.by_key = has_key(before.root) || has_key(after.root)};
  comparison.add(before.root, after.root, "", has_key(before.root));
  TableReader reader(pipeline);
  if (comparison.values.empty() || !reader.can_read()) return std::nullopt;

  // No table's name has a space.
  const std::string fresh = "new rows";
  std::vector<sql::Snapshot> snapshots;
  snapshots.push_back(reader.snapshot(table, {.columns = comparison.columns}));
  snapshots.back().tables.push_back(sql::view_of_segments(fresh, after, segments, pipeline.folder));
  const auto hashes_of = [&](const std::string& name) {
    return fmt::format("SELECT hash({}) FROM memory.{}.{}", fmt::join(comparison.values, ", "),
                       quote_identifier(pipeline.name), quote_identifier(name));
  };
  return query_count(std::move(snapshots),
                     fmt::format("SELECT count(*) FROM ({} EXCEPT {} {})", hashes_of(table),
                                 comparison.by_key ? "DISTINCT" : "ALL", hashes_of(fresh)),
                     pipeline.resolved, pipeline.runtime.stop);
} catch (const Error& error) {
  // A refresh is also the cure for a table that is damaged, or disagrees with the WAL.
  if (error.kind() != ErrorKind::kCorruptState) throw;
  return std::nullopt;
}

}  // namespace skippr

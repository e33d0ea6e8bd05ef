#include "engine/load/lost_rows.h"

#include <algorithm>
#include <ranges>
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

/// The values by which old rows are looked for among the new, in SQL over each.
class Comparison {
 public:
  Comparison(const Schema& before, const Schema& after, const TransformRules& transform)
      : transform_(transform), by_key_(has_key(before.root)) {
    add_members(before.root, &after.root, {});
  }

  /// The top-level columns of the old rows.
  std::vector<std::string> columns;
  std::vector<std::string> old_values;
  std::vector<std::string> new_values;

 private:
  /// Whether the config, and not the source, decides what a row has there.
  bool is_configured(const Path& path) const {
    return std::ranges::contains(transform_.dropped, path) ||
           std::ranges::contains(transform_.injected, dotted(path),
                                 [](const InjectedField& field) { return column_name(field.key); });
  }

  void add_members(const Field& old_parent, const Field* new_parent, const Path& above) {
    for (const Field& old : old_parent.children) {
      Path path = above;
      path.push_back(old.name);
      const bool counts = by_key_ ? has_key(old) : old.role == Role::kValue && !is_configured(path);
      if (!counts || !old.is_stored()) continue;
      if (above.empty()) columns.push_back(old.name);
      const Field* now = new_parent != nullptr ? new_parent->child(old.name) : nullptr;
      if (now != nullptr && !now->is_stored()) now = nullptr;
      if (old.type.kind == Kind::kStruct && (now == nullptr || now->type == old.type)) {
        add_members(old, now, path);
      } else {
        add_value(old, now, path);
      }
    }
  }

  /// Where the types differ, the new one decides, unless it is text, which has many spellings.
  void add_value(const Field& old, const Field* now, const Path& path) {
    const std::string name =
        fmt::to_string(fmt::join(path | std::views::transform(quote_identifier), "."));
    const bool converts = now != nullptr && now->type != old.type && !is_nested(old.type.kind) &&
                          !is_nested(now->type.kind);
    const auto as_common = [&] {
      const Type type = now->type.kind == Kind::kString ? old.type : now->type;
      return fmt::format("TRY_CAST({} AS {})", name, sql_name(type));
    };
    std::string value = converts ? as_common() : name;
    if (old.type.kind == Kind::kJson && now != nullptr && now->type == old.type) {
      // A warehouse gives it back with other spaces, and its members in another order.
      value = fmt::format(
          "(SELECT sum(hash(node.fullkey, node.type, node.atom)) FROM json_tree({}) AS node)",
          name);
    }
    old_values.push_back(std::move(value));
    new_values.push_back(now == nullptr ? "NULL" : old_values.back());
  }

  const TransformRules& transform_;
  bool by_key_;
};

}  // namespace

std::optional<std::int64_t> count_lost_rows(const Pipeline& pipeline, const std::string& table,
                                            const Schema& before, const Schema& after,
                                            std::span<const Segment> segments) try {
  const Comparison comparison(before, after, pipeline.rules.transform);
  TableReader reader(pipeline);
  if (comparison.columns.empty() || !reader.can_read()) return std::nullopt;

  // No table's name has a space.
  const std::string fresh = "new rows";
  std::vector<sql::Snapshot> snapshots;
  snapshots.push_back(reader.snapshot(table, {.columns = comparison.columns}));
  snapshots.back().tables.push_back(sql::view_of_segments(fresh, after, segments, pipeline.folder));
  // The union gives both sides the same types, down to the members of structs in lists.
  const std::string rows = fmt::format(
      "SELECT 1, {0} FROM memory.{1}.{2} UNION ALL SELECT -1, {3} FROM memory.{1}.{4}",
      fmt::join(comparison.old_values, ", "), quote_identifier(pipeline.name),
      quote_identifier(table), fmt::join(comparison.new_values, ", "), quote_identifier(fresh));
  const bool keeps_one = has_key(before.root) || has_key(after.root);
  try {
    return query_count(std::move(snapshots),
                       fmt::format(R"sql(SELECT coalesce(sum(greatest(lost, 0)), 0)::BIGINT FROM (
                                      SELECT {}("#") AS lost FROM (
                                        SELECT "#", hash(*COLUMNS(* EXCLUDE ("#"))) AS print
                                        FROM ({}) AS both_sides("#"))
                                      GROUP BY print))sql",
                                   keeps_one ? "min" : "sum", rows),
                       pipeline.resolved, pipeline.runtime.stop);
  } catch (const Error& error) {
    // Some types, such as a list and a number, have nothing in common.
    if (error.kind() != ErrorKind::kConfig) throw;
    return std::nullopt;
  }
} catch (const Error& error) {
  // A refresh is also the cure for a table that is damaged, or disagrees with the WAL.
  if (error.kind() != ErrorKind::kCorruptState) throw;
  return std::nullopt;
}

}  // namespace skippr

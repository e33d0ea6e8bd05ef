#include "engine/load/file_plan.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "engine/load/feed.h"
#include "engine/load/loaded_rows.h"
#include "engine/load/replacements.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using enum FileState;

/// Files that feed the same tables.
struct Group {
  /// As FileReplacement::group.
  std::string name;
  std::vector<const ListedFile*> files;
  /// By key.
  std::map<std::string, const FileRecord*> gone;

  bool has_unreadable() const {
    return std::ranges::contains(files, kUnreadable, &ListedFile::state);
  }
};

enum class Action : std::uint8_t {
  kNone,
  kResume,
  kReread,  ///< From its start. Its earlier rows stay, unless the write policy displaces them.
  kReplace,
  kFail,
};

/// The files whose rows must go: their names by id.
using Leaving = std::map<std::int64_t, std::string>;

std::string mirror_key(const std::string& group) { return "skippr://mirror/" + group; }

Error refusal_of_change(const ListedFile& listed, bool can_replace) {
  if (listed.state == kCut) {
    return {ErrorKind::kSource, "its last row was loaded before its writer had finished it",
            can_replace ? "Set the source's `on_file_change: replace` to correct that row."
                        : "The sink cannot take that row back. Correct it there, delete the file, "
                          "and add what it has after that row as a new file."};
  }
  return {ErrorKind::kSource, "the file was rewritten, so loading it again would double rows",
          can_replace ? "Set the source's `on_file_change` to `replace`, to swap its old rows for "
                        "the new ones, or to `append`, to keep both."
                      : "Set the source's `on_file_change` to `append` to keep both versions. To "
                        "swap them with `replace`, use an Iceberg, Postgres or Snowflake sink."};
}

class FilePlanner {
 public:
  FilePlanner(WritingRun& run, const Inventory& inventory, const SourcePositions& positions,
              const Refresh& refresh)
      : wal_(run.wal.state()),
        pipeline_(run.pipeline),
        file_rules_(pipeline_.source->rules()),
        inventory_(inventory),
        positions_(positions),
        refresh_(refresh),
        rows_(run, inventory) {}

  FilePlan run() && {
    for (const Group& group : find_groups() | std::views::values) {
      if (refresh_.is_full) {
        if (refresh_.covers(group.name) && !inventory_.files.empty()) plan_refresh(group);
      } else if (policy_of(group.name) != WritePolicy::kReplaceTable) {
        plan_changes(group);
      } else if (!inventory_.files.empty() && !is_mirrored(group)) {
        reload(group);
      }
    }
    // The end of a rotated log is older than the file that has taken its path.
    std::ranges::sort(added_, {}, [](const ListedFile* listed) {
      return std::pair(!listed->was_rotated, listed);
    });
    for (const ListedFile* listed : added_) plan_.added.push_back(listed->file);
    return std::move(plan_);
  }

 private:
  bool feeds_any_table() const { return !pipeline_.rules.transform.namespace_fields.empty(); }

  WritePolicy policy_of(const std::string& table) const {
    return pipeline_.rules.for_table(table).policy;
  }

  std::map<std::string, Group> find_groups() const {
    std::map<std::string, Group> groups;
    const auto name_of = [&](const std::string& stream) { return feeds_any_table() ? "" : stream; };
    const auto group_of = [&](const std::string& stream) -> Group& {
      return groups.try_emplace(name_of(stream), name_of(stream)).first->second;
    };
    for (const ListedFile& listed : inventory_.files)
      group_of(listed.file.stream).files.push_back(&listed);
    for (const std::string& table : refresh_.tables) group_of(table);
    for (const auto& [key, record] : inventory_.gone) {
      // A table that the config no longer feeds is left as it is.
      if (groups.contains(name_of(record.stream))) continue;
      if (pipeline_.source->stream_of(key) == record.listed_stream()) group_of(record.stream);
    }
    for (const auto& [key, record] : inventory_.gone) {
      if (groups.contains(name_of(record.stream))) group_of(record.stream).gone[key] = &record;
    }
    return groups;
  }

  std::set<std::string> tables_of(const Group& group) const {
    if (!feeds_any_table()) return {group.name};
    std::set<std::string> tables;
    for (const ListedFile* listed : group.files) tables.insert(listed->file.stream);
    std::ranges::remove_copy_if(wal_.tables | std::views::keys, std::inserter(tables, tables.end()),
                                is_deadletter_table);
    return tables;
  }

  /// A source that shows no file at all may be a disk that is not mounted.
  bool is_removed(const std::string& gone_key) const {
    return inventory_.emptied.contains(gone_key)
               ? file_rules_.on_change == OnFileChange::kReplace
               : file_rules_.removes_deleted && !inventory_.files.empty();
  }

  Action choose(const ListedFile& listed, const Group& group) {
    if (listed.state == kSame || listed.state == kUnreadable) return Action::kNone;
    const bool by_partition = policy_of(group.name) == WritePolicy::kReplacePartition;
    if (listed.state == kNew || (listed.state == kGrown && !by_partition)) return Action::kResume;
    const std::optional<OnFileChange> choice = file_rules_.on_change;
    const bool has_rows = listed.record.has_unknown_rows || !rows_.of_file(listed.file.id).empty();
    if (choice == OnFileChange::kReplace || !has_rows) return Action::kReplace;
    if (listed.state == kCut) return Action::kFail;
    const bool may_reread = choice ? choice == OnFileChange::kAppend : is_merged(listed, group);
    return by_partition || may_reread ? Action::kReread : Action::kFail;
  }

  bool is_merged(const ListedFile& listed, const Group& group) {
    const auto merges = [&](const std::string& table) {
      return policy_of(table) == WritePolicy::kMergeByKey;
    };
    const Provenance& rows = rows_.of_file(listed.file.id);
    return rows.empty() ? merges(group.name)
                        : std::ranges::all_of(rows | std::views::keys, merges, &RowOrigin::table);
  }

  // Whole tables

  bool is_mirrored(const Group& group) const {
    std::vector<SourceFile> files;
    for (const ListedFile* listed : group.files) {
      if (listed->state != kSame) return false;
      files.push_back(listed->file);
    }
    const auto mark = positions_.find(mirror_key(group.name));
    return mark != positions_.end() &&
           mark->second == mirror_mark(group.name, files, positions_).begin()->second;
  }

  /// Describes rows that are meant to stay, and that loading the group's files would not bring
  /// back.
  std::optional<std::string> find_loss(const std::string& table, const Group& group,
                                       bool spares_unknown_rows) {
    std::set<std::int64_t> expendable;
    if (!spares_unknown_rows) expendable.insert(kUnknownFile);
    const bool by_partition = policy_of(group.name) == WritePolicy::kReplacePartition;
    for (const ListedFile* listed : group.files) {
      const Action action = choose(*listed, group);
      const bool has_old_rows =
          rows_.has_overwritten(listed->record) || (action == Action::kReread && !by_partition);
      if (action == Action::kReplace || !has_old_rows) expendable.insert(listed->file.id);
    }
    for (const auto& [key, record] : group.gone) {
      if (is_removed(key)) {
        expendable.insert(record->id);
      } else if (record->has_unknown_rows) {
        return "rows of the deleted file " + key;
      }
    }
    return rows_.find_others(table, expendable);
  }

  void plan_refresh(const Group& group) {
    for (const std::string& table : tables_of(group)) {
      if (refresh_.force || policy_of(table) == WritePolicy::kReplaceTable) continue;
      // Replacements counts the rows whose files are not known.
      if (const auto loss = find_loss(table, group, /*spares_unknown_rows=*/false)) {
        plan_.failures.emplace_back(
            ErrorKind::kSource,
            fmt::format("{} was not refreshed, since it has {}, which the source cannot give again",
                        table, *loss),
            fmt::format("To drop them, run `{}`.",
                        refresh_command(pipeline_, table, /*force=*/true)));
        return;
      }
    }
    reload(group);
  }

  /// Replaces the group's tables by all of its files.
  void reload(const Group& group) {
    if (group.has_unreadable()) return;
    FileReplacement replacement{.group = group.name, .tables = tables_of(group)};
    for (const ListedFile* listed : group.files)
      enter(*listed, Action::kReplace, group, replacement);
    for (const auto& [key, record] : group.gone) forget(key, *record, replacement);
    plan_.replacements.push_back(std::move(replacement));
  }

  /// The way to be rid of rows that cannot be told from the others, if that loses nothing else.
  bool try_to_reload(const Group& group, const Leaving& leaving) {
    const std::set<std::string> own = tables_of(group);
    std::set<std::string> tables = own;
    for (const std::int64_t id : leaving | std::views::keys) {
      for (const RowOrigin& origin : rows_.of_file(id) | std::views::keys)
        tables.insert(origin.table);
    }
    for (const std::string& table : tables) {
      const auto obstacle = own.contains(table) ? find_obstacle(table, group)
                                                : "rows of files that now go to another table";
      if (!obstacle) continue;
      plan_.failures.emplace_back(
          ErrorKind::kSource,
          fmt::format("cannot take the rows of {} out of {}: {}. The table was not loaded again "
                      "either, since it has {}",
                      leaving.begin()->second, table, why_not_by_file(table), *obstacle),
          fmt::format("To load it from the files that are there now, run `{}`.",
                      refresh_command(pipeline_, table)));
      return false;
    }
    if (policy_of(group.name) != WritePolicy::kMergeByKey) {
      pipeline_.runtime.log.warn("{} is loaded again, since {}", fmt::join(tables, ", "),
                                 why_not_by_file(group.name));
    }
    reload(group);
    return true;
  }

  std::optional<std::string> find_obstacle(const std::string& table, const Group& group) {
    if (auto loss = find_loss(table, group, /*spares_unknown_rows=*/true)) return loss;
    if (policy_of(table) == WritePolicy::kReplacePartition) return "partitions that were replaced";
    if (rows_.has_foreign_rows(table)) return "rows that Skippr did not write";
    return std::nullopt;
  }

  std::string_view why_not_by_file(const std::string& table) const {
    return policy_of(table) == WritePolicy::kMergeByKey ? "they have been merged with others by key"
                                                        : "its older rows do not record their file";
  }

  // Single files

  void plan_changes(const Group& group) {
    const bool by_partition = policy_of(group.name) == WritePolicy::kReplacePartition;
    if (by_partition && group.has_unreadable()) return;
    std::vector<std::pair<const ListedFile*, Action>> actions;
    Leaving leaving;
    bool can_take_out = true;
    bool has_failed = false;
    for (const ListedFile* listed : group.files) {
      const Action action = choose(*listed, group);
      if (action == Action::kFail) {
        const bool can_replace = !pipeline_.sink || pipeline_.sink->replaces_files();
        plan_.failures.push_back(
            refusal_of_change(*listed, can_replace).at(display_name(listed->file)));
        has_failed = true;
      } else if (action != Action::kNone) {
        actions.emplace_back(listed, action);
      }
      if (action != Action::kReplace) continue;
      leaving[listed->file.id] = display_name(listed->file);
      can_take_out = can_take_out && rows_.can_take_out(listed->record);
    }
    // A file that cannot be read may be one of these.
    auto removed = group.gone | std::views::filter([&](const auto& gone) {
                     return inventory_.failures.empty() && is_removed(gone.first);
                   });
    for (const auto& [key, record] : removed) {
      leaving[record->id] = key;
      can_take_out = can_take_out && rows_.can_take_out(*record);
    }

    FileReplacement replacement{.group = group.name, .is_separable = !by_partition};
    if (can_take_out) {
      for (const auto& [key, record] : removed) forget(key, *record, replacement);
      for (const std::int64_t id : leaving | std::views::keys)
        replacement.rows.insert_range(rows_.of_file(id));
    } else if (!has_failed && try_to_reload(group, leaving)) {
      return;
    }
    for (const auto& [listed, action] : actions) {
      if (can_take_out || action != Action::kReplace) enter(*listed, action, group, replacement);
    }
    if (!replacement.files.empty() || !replacement.forgotten.empty()) {
      plan_.replacements.push_back(std::move(replacement));
    }
  }

  /// Has the file read, as a part of `replacement` if it displaces anything.
  void enter(const ListedFile& listed, Action action, const Group& group,
             FileReplacement& replacement) {
    FileRecord record = listed.record;
    if (action == Action::kReplace) {
      record = {.id = record.id,
                .stream = listed.record.stream,
                .stream_by_path = listed.record.stream_by_path};
    } else if (action == Action::kReread) {
      record.position = {};
      record.has_overwritten_rows |= listed.state != kGrown;
    }
    if (listed.state != kNew) plan_.starts[listed.file.key] = {.cursor = to_cursor(record)};

    if (action == Action::kReplace || policy_of(group.name) == WritePolicy::kReplacePartition) {
      replacement.files.push_back(listed.file);
      if (listed.state != kNew) replacement.ids.insert(listed.file.id);
      return;
    }
    added_.push_back(&listed);
    if (action == Action::kReread && is_merged(listed, group))
      plan_.merged_again.insert(listed.file.id);
  }

  static void forget(const std::string& key, const FileRecord& record,
                     FileReplacement& replacement) {
    replacement.forgotten.push_back(key);
    if (record.id != kNoFile) replacement.ids.insert(record.id);
  }

  const WalState& wal_;
  const Pipeline& pipeline_;
  const FileRules& file_rules_;
  const Inventory& inventory_;
  const SourcePositions& positions_;
  const Refresh& refresh_;
  LoadedRows rows_;
  std::vector<const ListedFile*> added_;
  FilePlan plan_;
};

}  // namespace

FilePlan plan_files(WritingRun& run, const Inventory& inventory, const SourcePositions& positions,
                    const Refresh& refresh) {
  return FilePlanner(run, inventory, positions, refresh).run();
}

SourcePositions mirror_mark(const std::string& group, std::span<const SourceFile> files,
                            const SourcePositions& positions) {
  Checksum sum;
  for (const SourceFile& file : files) {
    const auto known = positions.find(file.key);
    sum.update(
        fmt::format("{}\n{}\n", file.key, known == positions.end() ? "" : known->second.cursor));
  }
  return {{mirror_key(group), {.cursor = fmt::format("{:016x}", sum.digest())}}};
}

}  // namespace skippr

#include "engine/files/file_plan.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "engine/files/feed.h"
#include "engine/files/file_warnings.h"
#include "engine/ingest/replacements.h"
#include "sources/common/file_rules.h"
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
  /// Those whose rows are here, though the source's `tables` now sends them elsewhere.
  std::vector<const ListedFile*> rerouted;
};

enum class Action : std::uint8_t {
  kNone,
  kResume,
  kReread,      ///< From its start. Its earlier rows stay, unless the write policy displaces them.
  kMergeAgain,  ///< From its start too, since an earlier file is, whose rows must not win.
  kReplace,
  kFail,
};

using Actions = std::vector<std::pair<const ListedFile*, Action>>;

/// Sorts files as they first came. Those from before they had ids came in path order.
std::pair<std::int64_t, const ListedFile*> arrival(const ListedFile* listed) {
  return {listed->record.has_unknown_rows ? 0 : listed->file.id, listed};
}

/// The files whose rows must go: their names by id.
using Leaving = std::map<std::int64_t, std::string>;

/// What has become of a group's files.
struct Changes {
  Actions actions;
  /// The files that have gone and are to be taken out, by key.
  std::map<std::string, const FileRecord*> removed;
  Leaving leaving;
  /// Whether the rows of those can be told from all others.
  bool can_take_out = true;
  bool has_failed = false;

  void leave(const FileRecord& record, std::int64_t id, std::string name, LoadedRows& rows) {
    leaving[id] = std::move(name);
    can_take_out = can_take_out && rows.can_take_out(record);
  }
};

std::string mirror_key(const std::string& group) { return "skippr://mirror/" + group; }

Error refusal_of_change(const ListedFile& listed, bool can_replace) {
  if (listed.state == kCut) {
    return {ErrorKind::kSource,
            "its last row was loaded before its writer had finished it, or its new rows show that "
            "earlier ones were misread",
            can_replace ? "Set the source's `on_file_change: replace` to correct its rows."
                        : "The sink cannot take that row back. Correct it there, delete the file, "
                          "and add what it has after that row as a new file."};
  }
  return {ErrorKind::kSource,
          listed.state == kRepartitioned
              ? "its rows were loaded with the values of other `key=value` folders, so loading it "
                "again would double them"
              : "the file was rewritten, so loading it again would double rows",
          can_replace ? "Set the source's `on_file_change` to `replace`, to swap its old rows for "
                        "the new ones, or to `append`, to keep both."
                      : "Set the source's `on_file_change` to `append` to keep both versions. To "
                        "swap them with `replace`, use an Iceberg, Postgres or Snowflake sink."};
}

Error refusal_of_rerouting(const Pipeline& pipeline, const ListedFile& example,
                           const std::set<std::string>& tables, bool needs_force) {
  const std::string names = fmt::format("{}", fmt::join(tables, " --namespace "));
  return {ErrorKind::kConfig,
          fmt::format("{} was loaded into {}, but the source's `tables` has changed, and it now "
                      "belongs in {}. Nothing was loaded into {}",
                      display_name(example.file), example.record.stream, example.file.stream,
                      fmt::join(tables, ", ")),
          fmt::format("Undo the change, or load those tables again with `{}`{}.",
                      refresh_command(pipeline, names, needs_force),
                      needs_force ? ", which drops any rows that the files no longer have" : "")};
}

class FilePlanner {
 public:
  FilePlanner(const Pipeline& pipeline, const WalState& wal, ProvenanceOf provenance,
              const Inventory& inventory, const SourcePositions& positions, const Refresh& refresh)
      : wal_(wal),
        pipeline_(pipeline),
        file_rules_(pipeline_.source->rules()),
        inventory_(inventory),
        positions_(positions),
        refresh_(refresh),
        rows_(pipeline, wal, std::move(provenance), inventory) {}

  FilePlan run() && {
    const bool has_listing = !inventory_.files.empty() || !inventory_.emptied.empty();
    std::map<std::string, Group> groups = find_groups();
    withhold_rerouted(groups);
    for (const Group& group : groups | std::views::values) {
      if (refresh_.is_full) {
        if (refresh_.covers(group.name) && has_listing) plan_refresh(group);
      } else if (pipeline_.rules.policy_of(group.name) != WritePolicy::kReplaceTable) {
        plan_changes(group);
      } else if (has_listing && !is_mirrored(group)) {
        reload(group);
      }
    }
    // Tables that append get their files in path order, and the others as their groups have them.
    std::ranges::stable_sort(added_, {}, [&](const ListedFile* listed) {
      return pipeline_.rules.policy_of(listed->file.stream) == WritePolicy::kMergeByKey ? nullptr
                                                                                        : listed;
    });
    for (const ListedFile* listed : added_) plan_.added.push_back(listed->file);
    return std::move(plan_);
  }

 private:
  bool feeds_any_table() const { return !pipeline_.rules.transform.namespace_fields.empty(); }

  bool replaces_partitions(const Group& group) const {
    return pipeline_.rules.policy_of(group.name) == WritePolicy::kReplacePartition;
  }

  std::map<std::string, Group> find_groups() const {
    std::map<std::string, Group> groups;
    const auto name_of = [&](const std::string& stream) { return feeds_any_table() ? "" : stream; };
    const auto group_of = [&](const std::string& stream) -> Group& {
      return groups.try_emplace(name_of(stream), name_of(stream)).first->second;
    };
    for (const ListedFile& listed : inventory_.files) {
      group_of(listed.file.stream).files.push_back(&listed);
      if (listed.state == kRerouted) group_of(listed.record.stream).rerouted.push_back(&listed);
    }
    for (const std::string& table : refresh_.tables) group_of(table);
    for (const auto& [key, record] : inventory_.gone) {
      // A table that the config no longer feeds is left as it is.
      if (groups.contains(name_of(record.stream))) continue;
      if (file_rules_.feeds(key, record.listed_stream())) group_of(record.stream);
    }
    for (const auto& [key, record] : inventory_.gone) {
      if (groups.contains(name_of(record.stream))) group_of(record.stream).gone[key] = &record;
    }
    for (auto& [name, group] : groups) {
      // Of two records with one key, the one that came later must win however often they are read.
      if (pipeline_.rules.policy_of(name) == WritePolicy::kMergeByKey)
        std::ranges::sort(group.files, {}, arrival);
    }
    return groups;
  }

  std::set<std::string> tables_of(const Group& group) const {
    if (!feeds_any_table()) return {group.name};
    std::set<std::string> tables;
    for (const ListedFile* listed : group.files) tables.insert(listed->file.stream);
    tables.insert_range(data_tables(wal_));
    return tables;
  }

  /// A source that shows no file at all may be a disk that is not mounted.
  bool is_removed(const std::string& gone_key) const {
    if (inventory_.skipped.contains(gone_key)) return false;
    return inventory_.emptied.contains(gone_key)
               ? file_rules_.on_change == OnFileChange::kReplace
               : file_rules_.removes_deleted && !inventory_.files.empty();
  }

  Action choose(const ListedFile& listed, const Group& group) {
    if (listed.state == kSame || listed.state == kUnreadable) return Action::kNone;
    if (listed.state == kRerouted) return Action::kReplace;
    const bool by_partition = replaces_partitions(group);
    if (listed.state == kNew || (listed.state == kGrown && !by_partition)) return Action::kResume;
    const std::optional<OnFileChange> choice = file_rules_.on_change;
    const bool has_rows = listed.record.has_unknown_rows || !rows_.of_file(listed.file.id).empty();
    if (choice == OnFileChange::kReplace || !has_rows) return Action::kReplace;
    if (listed.state == kCut) {
      // The file still has all that was read from it, so to load it again loses nothing.
      const bool appends = pipeline_.rules.policy_of(group.name) == WritePolicy::kAppend;
      return !choice && appends && can_replace() ? Action::kReplace : Action::kFail;
    }
    const bool may_reread = choice ? choice == OnFileChange::kAppend : is_merged(listed, group);
    return by_partition || may_reread ? Action::kReread : Action::kFail;
  }

  bool can_replace() const { return !pipeline_.sink || pipeline_.sink->traits().replaces_files; }

  bool is_merged(const ListedFile& listed, const Group& group) {
    const auto merges = [&](const std::string& table) {
      return pipeline_.rules.policy_of(table) == WritePolicy::kMergeByKey;
    };
    const Provenance& rows = rows_.of_file(listed.file.id);
    return rows.empty() ? merges(group.name)
                        : std::ranges::all_of(rows | std::views::keys, merges, &RowOrigin::table);
  }

  /// Fails the run if so, since the file's rows must not give way to a part of the new ones.
  bool is_half_rewritten(const SourceFile& file) {
    if (!pipeline_.source->has_writer(file)) return false;
    plan_.failures.push_back(still_being_rewritten(file));
    return true;
  }

  bool is_half_emptied(const std::string& gone_key) {
    const auto file = inventory_.emptied.find(gone_key);
    return file != inventory_.emptied.end() && is_half_rewritten(file->second);
  }

  /// Whether a replacement that needs all of the group's files must wait for one.
  bool is_held_up(const Group& group) {
    if (std::ranges::contains(group.files, kUnreadable, &ListedFile::state)) {
      warn_of_held_replacement(group.name, pipeline_.runtime.log);
      return true;
    }
    return std::ranges::any_of(group.files,
                               [&](const ListedFile* listed) {
                                 return listed->state == kRewritten &&
                                        is_half_rewritten(listed->file);
                               }) ||
           std::ranges::any_of(group.gone | std::views::keys,
                               std::bind_front(&FilePlanner::is_half_emptied, this));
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
                                       bool must_keep_unknown_rows) {
    std::set<std::int64_t> expendable;
    if (!must_keep_unknown_rows) expendable.insert(kUnknownFile);
    const bool by_partition = replaces_partitions(group);
    for (const ListedFile* listed : group.files) {
      const Action action = choose(*listed, group);
      const bool has_old_rows =
          rows_.has_overwritten(listed->record) || (action == Action::kReread && !by_partition);
      if (action != Action::kReplace && wins_out_of_turn(*listed, group)) {
        return fmt::format("rows that were added to {} after later files had been merged",
                           display_name(listed->file));
      }
      if (action == Action::kReplace || !has_old_rows) expendable.insert(listed->file.id);
    }
    for (const ListedFile* listed : group.rerouted) {
      if (!rows_.has_overwritten(listed->record)) expendable.insert(listed->file.id);
    }
    for (const auto& [key, record] : group.gone) {
      if (is_removed(key) || (refresh_.is_full && inventory_.skipped.contains(key))) {
        expendable.insert(record->id);
      } else if (record->has_unknown_rows) {
        return describe_gone(key);
      }
    }
    return rows_.find_others(table, expendable);
  }

  /// Rows change tables only if the ones that they leave and enter are all loaded again. Until
  /// then, those stay as they are.
  void withhold_rerouted(std::map<std::string, Group>& groups) {
    std::set<std::string> tables;
    const ListedFile* example = nullptr;
    for (const ListedFile& listed : inventory_.files) {
      if (listed.state != kRerouted) continue;
      tables.insert({listed.record.stream, listed.file.stream});
      if (example == nullptr) example = &listed;
    }
    bool are_reloaded = true;
    bool needs_force = false;
    for (const std::string& table : tables) {
      const bool is_mirror = pipeline_.rules.policy_of(table) == WritePolicy::kReplaceTable;
      are_reloaded &= refresh_.is_full ? refresh_.covers(table) : is_mirror;
      needs_force |=
          !is_mirror && find_loss(table, groups.at(table), /*must_keep_unknown_rows=*/true);
    }
    if (are_reloaded && (refresh_.force || !needs_force)) return;
    plan_.failures.push_back(refusal_of_rerouting(pipeline_, *example, tables, needs_force));
    for (const std::string& table : tables) groups.erase(table);
  }

  void plan_refresh(const Group& group) {
    for (const std::string& table : tables_of(group)) {
      if (refresh_.force || pipeline_.rules.policy_of(table) == WritePolicy::kReplaceTable)
        continue;
      // Replacements looks for the rows whose files are not known.
      if (const auto loss = find_loss(table, group, /*must_keep_unknown_rows=*/false)) {
        plan_.failures.emplace_back(
            ErrorKind::kSource,
            fmt::format("{} was not refreshed, since it has {}, which the source cannot give again",
                        table, *loss),
            fmt::format("To drop them, run `{}`.",
                        refresh_command(pipeline_, table, /*force=*/true)));
        return;
      }
    }
    reload(group, has_unsettled_rewrite(group));
  }

  /// Whether a file has been rewritten, and nobody has said that its old rows may go.
  bool has_unsettled_rewrite(const Group& group) {
    return std::ranges::any_of(group.files, [&](const ListedFile* listed) {
      return listed->state == kRewritten && choose(*listed, group) == Action::kFail;
    });
  }

  /// Replaces the group's tables by all of its files.
  void reload(const Group& group, bool compares_rows = false) {
    if (is_held_up(group)) return;
    FileReplacement replacement{
        .group = group.name, .tables = tables_of(group), .compares_rows = compares_rows};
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
          fmt::format(
              "To load it from the files that are there now, run `{}`.",
              refresh_command(
                  pipeline_, table,
                  /*force=*/find_loss(table, group, /*must_keep_unknown_rows=*/true).has_value())));
      return false;
    }
    if (pipeline_.rules.policy_of(group.name) != WritePolicy::kMergeByKey) {
      pipeline_.runtime.log.warn("{} is loaded again, since {}", fmt::join(tables, ", "),
                                 why_not_by_file(group.name));
    }
    reload(group);
    return true;
  }

  std::optional<std::string> find_obstacle(const std::string& table, const Group& group) {
    if (auto loss = find_loss(table, group, /*must_keep_unknown_rows=*/true)) return loss;
    if (pipeline_.rules.policy_of(table) == WritePolicy::kReplacePartition)
      return "partitions that were replaced";
    if (rows_.has_foreign_rows(table)) return "rows that Skippr did not write";
    return std::nullopt;
  }

  std::string_view why_not_by_file(const std::string& table) const {
    return pipeline_.rules.policy_of(table) == WritePolicy::kMergeByKey
               ? "they have been merged with others by key"
               : "its older rows do not record their file";
  }

  // Single files

  void note_change(const ListedFile& listed, const Group& group, Changes& changes) {
    const Action action = choose(listed, group);
    // The file that cannot be read may be the one that has been rotated away from this path.
    const bool must_wait = action == Action::kReread && file_rules_.on_change &&
                           !replaces_partitions(group) && !inventory_.failures.empty();
    if (action == Action::kNone || must_wait) return;
    if (action == Action::kFail) {
      plan_.failures.push_back(
          refusal_of_change(listed, can_replace()).at(display_name(listed.file)));
      changes.has_failed = true;
    } else if (action == Action::kReplace && listed.state == kRewritten &&
               is_half_rewritten(listed.file)) {
      changes.has_failed = true;
    } else {
      changes.actions.emplace_back(&listed, action);
      if (action == Action::kReplace)
        changes.leave(listed.record, listed.file.id, display_name(listed.file), rows_);
    }
  }

  Changes find_changes(const Group& group) {
    Changes changes;
    for (const ListedFile* listed : group.files) note_change(*listed, group, changes);
    for (const auto& [key, record] : group.gone) {
      // A file that cannot be read may be this one.
      if (!inventory_.failures.empty() || !is_removed(key) || is_half_emptied(key)) continue;
      changes.removed[key] = record;
      changes.leave(*record, record->id, without_marks(key), rows_);
    }
    return changes;
  }

  void plan_changes(const Group& group) {
    if (replaces_partitions(group) && is_held_up(group)) return;
    Changes changes = find_changes(group);
    FileReplacement replacement{.group = group.name};
    if (changes.can_take_out) {
      for (const auto& [key, record] : changes.removed) forget(key, *record, replacement);
      for (const std::int64_t id : changes.leaving | std::views::keys)
        replacement.rows.insert_range(rows_.of_file(id));
    } else {
      if (!changes.has_failed && try_to_reload(group, changes.leaving)) return;
      std::erase_if(changes.actions,
                    [](const auto& each) { return each.second == Action::kReplace; });
    }
    schedule(group, std::move(changes.actions), replacement);
    if (!replacement.files.empty() || !replacement.forgotten.empty()) {
      plan_.replacements.push_back(std::move(replacement));
    }
  }

  /// Puts each file into `replacement`, or among those that are only added.
  void schedule(const Group& group, Actions actions, FileReplacement& replacement) {
    const bool by_partition = replaces_partitions(group);
    const bool goes_together = by_partition || merge_later_files_again(group, actions);
    for (const auto& [listed, action] : actions) {
      if (action == Action::kReplace || goes_together) {
        enter(*listed, action, group, replacement);
        const bool is_needed = by_partition || action == Action::kMergeAgain;
        if (!is_needed) replacement.separable.insert(listed->file.id);
        if (by_partition && listed->state != kNew) replacement.ids.insert(listed->file.id);
      } else {
        start(*listed, action, group);
        added_.push_back(listed);
      }
      const bool is_read_again = action == Action::kReread || action == Action::kMergeAgain;
      if (is_read_again && is_merged(*listed, group)) plan_.merged_again.insert(listed->file.id);
    }
  }

  /// With no version to go by, a rewritten file would win over the files that came after it, unless
  /// those are merged again too. Adds them to `actions` and returns true; or, if that cannot be
  /// done, takes the rewritten file out.
  bool merge_later_files_again(const Group& group, Actions& actions) {
    const auto first = std::ranges::find(actions, Action::kReread, &Actions::value_type::second);
    if (first == actions.end() || file_rules_.on_change ||
        !pipeline_.rules.for_table(group.name).version_field.empty()) {
      return false;
    }
    const ListedFile* rewritten = first->first;
    const std::map<const ListedFile*, Action> chosen(std::from_range, actions);
    Actions all;
    bool has_later = false;
    bool can_merge_again =
        std::ranges::none_of(group.gone | std::views::values, [&](const FileRecord* gone) {
          return gone->has_unknown_rows
                     ? rewritten->record.has_unknown_rows
                     : gone->id > arrival(rewritten).first && !rows_.of_file(gone->id).empty();
        });
    for (const ListedFile* listed : group.files) {
      const bool is_later = arrival(listed) > arrival(rewritten) && listed->state != kNew;
      has_later |= is_later;
      if (is_later && wins_out_of_turn(*listed, group)) can_merge_again = false;
      if (is_later && (listed->state == kSame || listed->state == kGrown)) {
        all.emplace_back(listed, Action::kMergeAgain);
      } else if (chosen.contains(listed)) {
        all.emplace_back(listed, chosen.at(listed));
      } else if (is_later) {
        can_merge_again = false;
      }
    }
    if (has_later && rows_.has_rows_from_no_file(group.name)) can_merge_again = false;
    if (can_merge_again) {
      if (has_later) actions = std::move(all);
      return has_later;
    }
    plan_.failures.emplace_back(
        ErrorKind::kSource,
        display_name(rewritten->file) +
            ": the file was rewritten, and merging it again could undo "
            "later rows that cannot be merged again in their order",
        "Set the source's `on_file_change: append` to let the rewritten file win.");
    actions.erase(first);
    return merge_later_files_again(group, actions);
  }

  /// Whether the file has grown by rows that outrank those of a file that came after it.
  static bool overtakes(const ListedFile& listed, const Group& group) {
    return listed.state == kGrown && std::ranges::any_of(group.files, [&](const ListedFile* other) {
             return other->state != kNew && arrival(other) > arrival(&listed);
           });
  }

  /// Whether merging the group's files in their order could undo rows of this one.
  bool wins_out_of_turn(const ListedFile& listed, const Group& group) const {
    const TableRules& rules = pipeline_.rules.for_table(group.name);
    return rules.policy == WritePolicy::kMergeByKey && rules.version_field.empty() &&
           (listed.record.has_overtaken || overtakes(listed, group));
  }

  void enter(const ListedFile& listed, Action action, const Group& group,
             FileReplacement& replacement) {
    start(listed, action, group);
    SourceFile& file = replacement.files.emplace_back(listed.file);
    if (listed.state == kNew || action == Action::kResume) return;
    file.must_be_whole = listed.state == kRewritten &&
                         (action == Action::kReplace ||
                          pipeline_.rules.policy_of(file.stream) == WritePolicy::kReplacePartition);
    if (action == Action::kReplace) replacement.ids.insert(file.id);
  }

  void start(const ListedFile& listed, Action action, const Group& group) {
    if (listed.state == kNew) return;
    const FileRecord& old = listed.record;
    FileRecord record = action == Action::kReplace
                            ? FileRecord{.id = old.id,
                                         .stream = listed.file.stream,
                                         .stream_by_path = old.stream_by_path}
                            : old;
    if (action != Action::kResume) record.position = {};
    record.has_overwritten_rows |= action == Action::kReread && listed.state != kGrown;
    record.has_overtaken = action != Action::kReplace && wins_out_of_turn(listed, group);
    plan_.starts[listed.file.key] = {.cursor = to_cursor(record)};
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

FilePlan plan_files(const Pipeline& pipeline, const WalState& wal, ProvenanceOf provenance,
                    const Inventory& inventory, const SourcePositions& positions,
                    const Refresh& refresh) {
  return FilePlanner(pipeline, wal, std::move(provenance), inventory, positions, refresh).run();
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

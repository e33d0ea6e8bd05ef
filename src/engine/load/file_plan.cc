#include "engine/load/file_plan.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/text.h"
#include "connector/audit.h"
#include "engine/load/feed.h"
#include "engine/load/replacements.h"
#include "schema/file_id.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using enum FileState;

std::string mirror_key(const std::string& group) { return "skippr://mirror/" + group; }

/// Files that feed the same tables.
struct Group {
  std::string name;
  std::vector<const ListedFile*> files;
  /// By key.
  std::map<std::string, const FileRecord*> gone;
};

class FilePlanner {
 public:
  FilePlanner(WritingRun& run, const Inventory& inventory, const SourcePositions& positions,
              const Refresh& refresh)
      : run_(run),
        pipeline_(run.pipeline),
        file_rules_(pipeline_.source->rules()),
        inventory_(inventory),
        positions_(positions),
        refresh_(refresh) {}

  FilePlan run() && {
    // A source that shows no file may be a disk that is not mounted.
    if (inventory_.files.empty() && inventory_.emptied.empty()) return {};
    std::map<std::string, Group> groups;
    const auto group_of = [&](const std::string& stream) -> Group& {
      const std::string name = feeds_any_table() ? "" : stream;
      return groups.try_emplace(name, name).first->second;
    };
    for (const ListedFile& listed : inventory_.files)
      group_of(listed.file.stream).files.push_back(&listed);
    for (const auto& [key, record] : inventory_.gone) group_of(record.stream).gone[key] = &record;
    for (const std::string& table : refresh_.tables) group_of(table);
    for (const auto& [name, group] : groups) plan(group);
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

  std::set<std::string> tables_of(const Group& group) const {
    if (!feeds_any_table()) return {group.name};
    std::set<std::string> tables;
    for (const ListedFile* listed : group.files) tables.insert(listed->file.stream);
    for (const std::string& name : run_.wal.state().tables | std::views::keys) {
      if (!is_deadletter_table(name)) tables.insert(name);
    }
    return tables;
  }

  /// The entries of one file, in whatever tables.
  const Provenance& rows_of(std::int64_t file) {
    if (!by_file_) {
      by_file_.emplace();
      for (const std::string& table : run_.wal.state().tables | std::views::keys) {
        for (const auto& entry : run_.wal.provenance(table))
          (*by_file_)[entry.first.file].insert(entry);
      }
    }
    return (*by_file_)[file];
  }

  void plan(const Group& group) {
    if (refresh_.is_full) {
      if (refresh_.covers(group.name)) plan_refresh(group);
    } else if (policy_of(group.name) == WritePolicy::kReplaceTable) {
      if (!is_mirrored(group)) reload(group);
    } else {
      plan_changes(group);
    }
  }

  bool is_mirrored(const Group& group) const {
    if (inventory_.files.empty()) return true;
    std::vector<SourceFile> files;
    for (const ListedFile* listed : group.files) {
      if (listed->state != kSame) return false;
      files.push_back(listed->file);
    }
    const auto mark = positions_.find(mirror_key(group.name));
    return mark != positions_.end() &&
           mark->second == mirror_mark(group.name, files, positions_).begin()->second;
  }

  void plan_refresh(const Group& group) {
    if (inventory_.files.empty()) return;
    std::set<std::int64_t> repeatable;
    for (const ListedFile* listed : group.files) {
      const bool adds_a_version =
          listed->state == kRewritten && file_rules_.on_change == OnFileChange::kAppend;
      if (!listed->record.has_overwritten_rows && !adds_a_version)
        repeatable.insert(listed->file.id);
    }
    for (const auto& [key, record] : group.gone) {
      if (is_removed(key)) repeatable.insert(record->id);
    }
    repeatable.insert(kUnknownFile);  // Replacements counts those.
    for (const std::string& table : tables_of(group)) {
      if (refresh_.force || policy_of(table) == WritePolicy::kReplaceTable) continue;
      if (const auto loss = find_loss(table, group, repeatable)) {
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

  /// Describes rows of `table` that are of none of the `expendable` files, if it has any.
  std::optional<std::string> find_loss(const std::string& table, const Group& group,
                                       const std::set<std::int64_t>& expendable) {
    const auto stored = run_.wal.state().tables.find(table);
    if (stored == run_.wal.state().tables.end()) return std::nullopt;
    std::int64_t others = stored->second.rows - stored->second.displaced_rows;
    for (const auto& [origin, entry] : run_.wal.provenance(table)) {
      if (expendable.contains(origin.file)) {
        others -= entry.rows;
      } else if (origin.file != kNoFile) {
        return describe_rows_of(origin.file, group);
      }
    }
    if (others > 0) return counted(others, "row") + " from no file";
    for (const auto& [key, record] : group.gone) {
      if (record->has_unknown_rows && !is_removed(key))
        return fmt::format("rows of {}, which has gone", key);
    }
    return std::nullopt;
  }

  static std::string describe_rows_of(std::int64_t file, const Group& group) {
    if (file == kUnknownFile) return "rows whose files are not known";
    for (const ListedFile* listed : group.files) {
      if (listed->file.id == file)
        return "rows of an earlier version of " + display_name(listed->file);
    }
    for (const auto& [key, record] : group.gone) {
      if (record->id == file && !key.starts_with("skippr://"))
        return fmt::format("rows of the deleted file {}", key);
    }
    return "rows of a file that is no longer among its files";
  }

  /// Replaces the group's tables by all of its files.
  void reload(const Group& group) {
    if (std::ranges::contains(group.files, kUnreadable, &ListedFile::state)) return;
    FileReplacement replacement{.group = group.name, .tables = tables_of(group)};
    for (const ListedFile* listed : group.files) read_again(*listed, replacement);
    for (const auto& [key, record] : group.gone) forget(key, *record, replacement);
    plan_.replacements.push_back(std::move(replacement));
  }

  void read_again(const ListedFile& listed, FileReplacement& replacement) {
    const FileRecord& old = listed.record;
    start(listed, {.id = old.id, .stream = old.stream, .stream_by_path = old.stream_by_path});
    replacement.files.push_back(listed.file);
    if (listed.file.id != kNoFile) replacement.ids.insert(listed.file.id);
  }

  static void forget(const std::string& key, const FileRecord& record,
                     FileReplacement& replacement) {
    replacement.forgotten.push_back(key);
    if (record.id != kNoFile) replacement.ids.insert(record.id);
  }

  void start(const ListedFile& listed, const FileRecord& record) {
    if (listed.state != kNew) plan_.starts[listed.file.key] = {.cursor = to_cursor(record)};
  }

  /// Starts a file at its beginning, while its earlier rows stay.
  void start_another_version(const ListedFile& listed) {
    FileRecord record = listed.record;
    record.position = {};
    record.has_overwritten_rows |= listed.state != kGrown;
    start(listed, record);
  }

  bool is_removed(const std::string& gone_key) const {
    return inventory_.emptied.contains(gone_key)
               ? file_rules_.on_change == OnFileChange::kReplace
               : file_rules_.removes_deleted && !inventory_.files.empty();
  }

  enum class Action : std::uint8_t {
    kNone,
    kResume,
    kAppend,  ///< Reads it from its start, beside its earlier rows.
    kReread,  ///< The same, but the write policy sees to those, and its deadletters are retired.
    kReplace,
    kFail,
  };

  Action choose(const ListedFile& listed, const Group& group) {
    if (listed.state == kSame || listed.state == kUnreadable) return Action::kNone;
    const bool by_partition = policy_of(group.name) == WritePolicy::kReplacePartition;
    if (listed.state == kNew) return Action::kResume;
    const std::optional<OnFileChange> choice = file_rules_.on_change;
    if (listed.state == kGrown && !by_partition) return Action::kResume;
    const Provenance& rows = rows_of(listed.file.id);
    if (choice == OnFileChange::kReplace || (rows.empty() && !listed.record.has_unknown_rows)) {
      return Action::kReplace;
    }
    if (listed.state == kCut) return Action::kFail;
    if (by_partition) return Action::kReread;
    const auto merges = [&](const std::string& table) {
      return policy_of(table) == WritePolicy::kMergeByKey;
    };
    const bool is_merged =
        rows.empty() ? merges(group.name)
                     : std::ranges::all_of(rows | std::views::keys, merges, &RowOrigin::table);
    if (is_merged && choice != OnFileChange::kFail) return Action::kReread;
    return choice == OnFileChange::kAppend ? Action::kAppend : Action::kFail;
  }

  void plan_changes(const Group& group) {
    const bool by_partition = policy_of(group.name) == WritePolicy::kReplacePartition;
    std::vector<std::pair<const ListedFile*, Action>> actions;
    // The files whose rows must go, by id and name.
    std::map<std::int64_t, std::string> leaving;
    bool can_take_out = true;
    for (const ListedFile* listed : group.files) {
      const Action action = choose(*listed, group);
      if (action == Action::kFail) refuse_change(*listed);
      if (action != Action::kNone) actions.emplace_back(listed, action);
      if (action != Action::kReplace) continue;
      leaving[listed->file.id] = display_name(listed->file);
      can_take_out &= has_marked_rows(listed->record);
    }
    FileReplacement replacement{.group = group.name, .is_separable = !by_partition};
    for (const auto& [key, record] : group.gone) {
      // A file that cannot be read may be this one.
      if (!is_removed(key) || !inventory_.failures.empty()) continue;
      leaving[record->id] = key;
      can_take_out &= has_marked_rows(*record);
      forget(key, *record, replacement);
    }
    if (by_partition && std::ranges::contains(group.files, kUnreadable, &ListedFile::state)) return;

    if (!can_take_out) {
      const bool has_failed = std::ranges::contains(actions | std::views::values, Action::kFail);
      if (!has_failed && try_to_reload(group, leaving)) return;
      std::erase_if(actions, [](const auto& each) { return each.second == Action::kReplace; });
      replacement = {.group = group.name, .is_separable = !by_partition};
      leaving.clear();
    }
    for (const std::int64_t id : leaving | std::views::keys) {
      if (id != kNoFile) replacement.rows.insert_range(rows_of(id));
    }
    // Rows that meet by key must do so in the order of their files.
    const bool goes_together =
        by_partition || std::ranges::contains(actions | std::views::values, Action::kReread);
    for (const auto& [listed, action] : actions) enter(*listed, action, goes_together, replacement);
    if (!replacement.files.empty() || !replacement.forgotten.empty()) {
      plan_.replacements.push_back(std::move(replacement));
    }
  }

  void enter(const ListedFile& listed, Action action, bool goes_together,
             FileReplacement& replacement) {
    switch (action) {
      case Action::kNone:
      case Action::kFail: return;
      case Action::kReplace: read_again(listed, replacement); return;
      case Action::kResume: start(listed, listed.record); break;
      case Action::kAppend: start_another_version(listed); break;
      case Action::kReread: start_another_version(listed); replacement.ids.insert(listed.file.id);
    }
    if (goes_together) {
      replacement.files.push_back(listed.file);
    } else {
      added_.push_back(&listed);
    }
  }

  /// Whether each row of the file has its id, and can go without uncovering another of its key.
  bool has_marked_rows(const FileRecord& record) {
    return !record.has_unknown_rows &&
           std::ranges::all_of(rows_of(record.id), [&](const auto& entry) {
             const Schema& schema = run_.wal.state().tables.at(entry.first.table).schema;
             const Field* column = file_id_column(schema);
             return column != nullptr && column->id == entry.second.file_column &&
                    !merge_key(schema);
           });
  }

  /// The way to be rid of rows that cannot be told from the others, if that loses nothing else.
  bool try_to_reload(const Group& group, const std::map<std::int64_t, std::string>& leaving) {
    std::set<std::int64_t> expendable(std::from_range, leaving | std::views::keys);
    for (const ListedFile* listed : group.files) {
      if (!listed->record.has_overwritten_rows) expendable.insert(listed->file.id);
    }
    std::set<std::string> tables = tables_of(group);
    for (const std::int64_t id : leaving | std::views::keys) {
      for (const RowOrigin& origin : rows_of(id) | std::views::keys) tables.insert(origin.table);
    }
    for (const std::string& table : tables) {
      std::optional<std::string> obstacle = find_loss(table, group, expendable);
      if (!obstacle && !tables_of(group).contains(table))
        obstacle = "rows of files that now go to another table";
      if (!obstacle && policy_of(table) == WritePolicy::kReplacePartition)
        obstacle = "partitions that were replaced";
      if (!obstacle && has_foreign_rows(table)) obstacle = "rows that Skippr did not write";
      if (!obstacle) continue;
      plan_.failures.emplace_back(
          ErrorKind::kSource,
          fmt::format("cannot take the rows of {} out of {}: {}. Nor is the table loaded again "
                      "unasked, since it has {}",
                      leaving.begin()->second, table, why_unmarked(table), *obstacle),
          fmt::format("To load it again from the files that are there now, run `{}`.",
                      refresh_command(pipeline_, table)));
      return false;
    }
    if (policy_of(group.name) != WritePolicy::kMergeByKey) {
      pipeline_.runtime.log.warn("{} is loaded again, since {}", fmt::join(tables, ", "),
                                 why_unmarked(group.name));
    }
    reload(group);
    return true;
  }

  std::string_view why_unmarked(const std::string& table) const {
    return policy_of(table) == WritePolicy::kMergeByKey ? "they have been merged with others by key"
                                                        : "its older rows do not record their file";
  }

  bool has_foreign_rows(const std::string& table) const {
    const auto holdings =
        pipeline_.sink ? pipeline_.sink->audit({table, run_.hooks.stop}) : std::nullopt;
    if (!holdings || holdings->rows == 0) return false;
    const std::optional<Balance>& balance = holdings->balance;
    return !balance || holdings->rows > balance->rows || balance->rows > balance->taken;
  }

  void refuse_change(const ListedFile& listed) {
    const bool can_replace = !pipeline_.sink || pipeline_.sink->replaces_files();
    const std::string name = display_name(listed.file);
    if (listed.state == kCut) {
      plan_.failures.emplace_back(
          ErrorKind::kSource,
          name +
              ": its last row was loaded before its writer had finished it, and has gone on since",
          can_replace ? "Set the source's `on_file_change: replace` to correct that row."
                      : "The sink cannot take that row back. Move the file out of the source, "
                        "correct the row "
                        "in the sink, and add the rest as a new file.");
      return;
    }
    plan_.failures.emplace_back(
        ErrorKind::kSource,
        name +
            ": the file was rewritten since it was loaded, so loading it again would double rows",
        can_replace ? "Set the source's `on_file_change` to `replace`, to swap its old rows for "
                      "the new ones, or "
                      "to `append`, to keep both."
                    : "Set the source's `on_file_change` to `append` to keep both versions. To "
                      "swap them with "
                      "`replace`, use an Iceberg, Postgres or Snowflake sink.");
  }

  WritingRun& run_;
  const Pipeline& pipeline_;
  const FileRules& file_rules_;
  const Inventory& inventory_;
  const SourcePositions& positions_;
  const Refresh& refresh_;
  std::optional<std::map<std::int64_t, Provenance>> by_file_;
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

#include "engine/files/file_choices.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "sources/common/file_rules.h"

namespace skippr {
namespace {

/// Whether the file has grown by rows that outrank those of a file that came after it.
bool overtakes(const ListedFile& listed, const FeedGroup& group) {
  return listed.state == FileState::kGrown &&
         std::ranges::any_of(group.files, [&](const ListedFile* other) {
           return other->state != FileState::kNew && arrival(other) > arrival(&listed);
         });
}

}  // namespace

bool FileChoices::replaces_partitions(const FeedGroup& group) const {
  return pipeline_.rules.policy_of(group.name) == WritePolicy::kReplacePartition;
}

bool FileChoices::is_removed(const std::string& gone_key) const {
  if (inventory_.skipped.contains(gone_key)) return false;
  // A source that shows no file at all may be a disk that is not mounted.
  return inventory_.emptied.contains(gone_key)
             ? file_rules_.on_change == OnFileChange::kReplace
             : file_rules_.removes_deleted && !inventory_.files.empty();
}

FileAction FileChoices::choose(const ListedFile& listed, const FeedGroup& group) {
  if (listed.state == FileState::kSame || listed.state == FileState::kUnreadable)
    return FileAction::kNone;
  if (listed.state == FileState::kRerouted) return FileAction::kReplace;
  const bool by_partition = replaces_partitions(group);
  if (listed.state == FileState::kNew || (listed.state == FileState::kGrown && !by_partition))
    return FileAction::kResume;
  const std::optional<OnFileChange> choice = file_rules_.on_change;
  const bool has_rows = listed.record.has_unknown_rows || !rows_.of_file(listed.file.id).empty();
  if (choice == OnFileChange::kReplace || !has_rows) return FileAction::kReplace;
  if (listed.state == FileState::kCut) {
    // The file still has all that was read from it, so to load it again loses nothing.
    const bool appends = pipeline_.rules.policy_of(group.name) == WritePolicy::kAppend;
    return !choice && appends && can_replace() ? FileAction::kReplace : FileAction::kFail;
  }
  const bool may_reread = choice ? choice == OnFileChange::kAppend : is_merged(listed, group);
  return by_partition || may_reread ? FileAction::kReread : FileAction::kFail;
}

bool FileChoices::can_replace() const {
  return !pipeline_.sink || pipeline_.sink->traits().replaces_files;
}

bool FileChoices::is_merged(const ListedFile& listed, const FeedGroup& group) {
  const auto merges = [&](const std::string& table) {
    return pipeline_.rules.policy_of(table) == WritePolicy::kMergeByKey;
  };
  const Provenance& rows = rows_.of_file(listed.file.id);
  return rows.empty() ? merges(group.name)
                      : std::ranges::all_of(rows | std::views::keys, merges, &RowOrigin::table);
}

bool FileChoices::wins_out_of_turn(const ListedFile& listed, const FeedGroup& group) const {
  const TableRules& rules = pipeline_.rules.for_table(group.name);
  return rules.policy == WritePolicy::kMergeByKey && rules.version_field.empty() &&
         (listed.record.has_overtaken || overtakes(listed, group));
}

std::optional<std::string> FileChoices::find_loss(const std::string& table, const FeedGroup& group,
                                                  bool must_keep_unknown_rows) {
  std::set<std::int64_t> expendable;
  if (!must_keep_unknown_rows) expendable.insert(kUnknownFile);
  const bool by_partition = replaces_partitions(group);
  for (const ListedFile* listed : group.files) {
    const FileAction action = choose(*listed, group);
    const bool has_old_rows =
        rows_.has_overwritten(listed->record) || (action == FileAction::kReread && !by_partition);
    if (action != FileAction::kReplace && wins_out_of_turn(*listed, group)) {
      return fmt::format("rows that were added to {} after later files had been merged",
                         display_name(listed->file));
    }
    if (action == FileAction::kReplace || !has_old_rows) expendable.insert(listed->file.id);
  }
  for (const ListedFile* listed : group.rerouted) {
    if (!rows_.has_overwritten(listed->record)) expendable.insert(listed->file.id);
  }
  for (const auto& [key, record] : group.gone) {
    if (is_removed(key) || (refresh_.is_full && inventory_.skipped.contains(key))) {
      expendable.insert(record->id);
    } else if (record->has_unknown_rows) {
      return rows_.describe_gone(key);
    }
  }
  return rows_.find_others(table, expendable);
}

std::optional<std::string> FileChoices::find_obstacle(const std::string& table,
                                                      const FeedGroup& group) {
  if (auto loss = find_loss(table, group, /*must_keep_unknown_rows=*/true)) return loss;
  if (pipeline_.rules.policy_of(table) == WritePolicy::kReplacePartition)
    return "partitions that were replaced";
  if (rows_.has_foreign_rows(table)) return "rows that Skippr did not write";
  // Nobody has asked for this table to follow its files, so what has been done to it must stay.
  if (!file_rules_.replaces_files() && rows_.may_be_edited(table))
    return "rows that others may have changed or deleted";
  return std::nullopt;
}

}  // namespace skippr

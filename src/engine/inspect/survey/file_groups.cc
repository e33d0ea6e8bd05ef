#include "engine/inspect/survey/file_groups.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "engine/inspect/survey/file_name.h"

namespace skippr {
namespace {

using Groups = std::vector<FileGroup>;

/// So many files can all be opened. More different names than this in a folder are no tables'.
constexpr std::size_t kFewFiles = 1000;
/// How many with like names are opened otherwise.
constexpr std::size_t kSampledFiles = 16;

/// Whether tables of any kind have such a column, so that to share it proves nothing.
bool is_commonplace(const std::string& column) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"id", "_id", "uuid", "key", "code", "slug", "name", "label", "title", "description", "value",
       "active", "is_active", "position", "sort_order", "created_at", "updated_at", "deleted_at"});
  return std::ranges::contains(kNames, column) || column.starts_with("column_");
}

/// How the columns of two looks compare.
struct Overlap {
  Overlap(const FileLook& a, const FileLook& b, bool with_commonplace) {
    const auto counts = [&](const auto& name) { return with_commonplace || !is_commonplace(name); };
    const auto in_both = [&](const auto& name) { return b.columns.contains(name) && counts(name); };
    shared = std::ranges::count_if(a.columns, in_both);
    const auto [least, most] = std::ranges::minmax(
        {std::ranges::count_if(a.columns, counts), std::ranges::count_if(b.columns, counts)});
    fewer = least;
    more = most;
  }

  std::ptrdiff_t shared = 0;
  std::ptrdiff_t fewer = 0;
  std::ptrdiff_t more = 0;
};

/// Enough for files with like names. Those of a series may drift far.
bool are_related(const FileLook& a, const FileLook& b, bool is_series) {
  if (a.columns.empty() || b.columns.empty()) return true;
  if (!a.reads_like(b)) return false;
  const Overlap all(a, b, /*with_commonplace=*/true);
  if (is_series) return all.shared > 0;
  const Overlap telling(a, b, /*with_commonplace=*/false);
  return telling.fewer > 0 ? 2 * telling.shared >= telling.fewer : 2 * all.shared > all.fewer;
}

/// Enough for files with unlike names: they differ in no more than a few optional columns.
bool are_alike(const FileLook& a, const FileLook& b) {
  const Overlap all(a, b, /*with_commonplace=*/true);
  const bool is_close =
      all.shared == all.fewer ? 2 * all.shared > all.more : 5 * all.shared >= 4 * all.more;
  return is_close && a.reads_like(b) && Overlap(a, b, /*with_commonplace=*/false).shared > 0;
}

/// That of the innermost name that has one, below the first-level folder.
std::string subject_of(const SurveyedFile& file) {
  const std::vector<FileName> names = names_along(file.path.file());
  for (const FileName& name :
       names | std::views::drop(file.folder.empty() ? 0 : 1) | std::views::reverse) {
    std::string subject = name.subject();
    const bool says_nothing = subject.empty() || (subject == "data" && names.size() > 1);
    if (!says_nothing) return subject == file.folder ? "" : subject;
  }
  return {};
}

/// One group for each subject.
Groups by_name(const std::vector<SurveyedFile*>& files) {
  std::map<std::string, FileGroup> families;
  for (SurveyedFile* file : files) {
    std::string subject = subject_of(*file);
    // `OrderItems` and `ORDERITEMS` differ only in case.
    std::string key = subject;
    std::erase(key, '_');
    families.try_emplace(std::move(key), std::move(subject)).first->second.files.push_back(file);
    if (families.size() > kFewFiles) return {{.files = files}};
  }
  return {std::from_range, families | std::views::values | std::views::as_rvalue};
}

/// Opens at most `most` of the files, evenly spread from the first to the last.
void open_some(std::span<SurveyedFile* const> files, std::size_t most, const LookAt& look_at) {
  const std::size_t count = std::min(most, files.size());
  for (std::size_t step = 0; step < count; ++step) {
    SurveyedFile& file = *files[step * (files.size() - 1) / std::max<std::size_t>(count - 1, 1)];
    if (file.look) continue;
    file.look.emplace();
    for (const SourceFile& part : file.parts) file.look->add(look_at(part));
  }
}

/// An envelope with no records says nothing of their columns.
void forget_empty_envelopes(const FileGroup& family) {
  auto opened = family.files | std::views::filter([](auto* file) { return !!file->look; });
  std::set<std::string> paths;
  for (const SurveyedFile* file : opened) paths.insert(file->look->json.record_path);
  for (SurveyedFile* file : opened) {
    const auto is_for_records = [&](const std::string& path) { return paths.contains(path); };
    if (std::ranges::any_of(file->look->empty_lists, is_for_records)) file->look.emplace();
  }
}

/// Sorts files with like names by their columns. Any whose columns are unknown join the first.
Groups by_columns(const FileGroup& family) {
  forget_empty_envelopes(family);
  const bool is_series =
      (family.name.empty() && !family.folder().empty()) ||
      std::ranges::any_of(names_along(family.files.front()->path.file()), &FileName::is_serial);
  const FileLook unknown;
  Groups groups;
  for (SurveyedFile* file : family.files) {
    const FileLook& look = file->look ? *file->look : unknown;
    auto group = std::ranges::find_if(
        groups, [&](const FileGroup& each) { return are_related(each.look, look, is_series); });
    if (group == groups.end()) group = groups.insert(group, {.name = family.name});
    group->files.push_back(file);
    group->look.add(look);
  }
  return groups;
}

/// If the files' columns are unrelated, a majority keeps the name and the others take their own.
Groups divide(FileGroup family, bool opens_all, const LookAt& look_at) {
  open_some(family.files, opens_all ? kFewFiles : kSampledFiles, look_at);
  Groups groups = by_columns(family);
  if (groups.size() == 1) return groups;
  if (family.files.size() > kFewFiles) {
    // No short list of patterns could tell them apart.
    family.look.columns = std::move(groups.front().look.columns);
    return {std::move(family)};
  }
  open_some(family.files, kFewFiles, look_at);
  groups = by_columns(family);
  for (FileGroup& group : groups) {
    if (2 * group.files.size() <= family.files.size())
      group.name = names_along(group.files.front()->path.file()).back().stem();
  }
  return groups;
}

std::string_view last_word(std::string_view name) { return name.substr(name.rfind('_') + 1); }

bool is_plural(std::string_view word) {
  constexpr auto kSingular = std::to_array<std::string_view>({"ss", "us", "is"});
  return word.size() > 3 && word.ends_with('s') &&
         std::ranges::none_of(kSingular, [&](auto ending) { return word.ends_with(ending); });
}

bool end_alike(const Groups& groups) {
  return std::ranges::all_of(groups, [&](const FileGroup& group) {
    return last_word(group.name) == last_word(groups.front().name);
  });
}

/// The words that all of the names start with.
std::string common_start(const Groups& groups) {
  std::vector<std::string> words = split(groups.front().name, '_');
  for (const FileGroup& group : groups) {
    const std::vector<std::string> own = split(group.name, '_');
    words.erase(std::ranges::mismatch(words, own).in1, words.end());
  }
  return fmt::to_string(fmt::join(words, "_"));
}

/// Whether the names are of different things, as `customers` and `suppliers` are, and not of
/// slices of one thing, as `london` and `paris` are.
bool name_different_things(const Groups& groups) {
  std::size_t names = 0;
  std::size_t plurals = 0;
  for (const FileGroup& group : groups) {
    names += group.name.empty() ? group.files.size() : 1;
    plurals += is_plural(last_word(group.name)) ? 1 : 0;
  }
  // One may only look like a plural, as `leeds` does, so a folder or a prefix outweighs it.
  const std::string start = common_start(groups);
  const bool has_prefix = !start.empty() && !std::ranges::contains(groups, start, &FileGroup::name);
  const std::size_t enough = has_prefix || !groups.front().folder().empty() ? 2 : 1;
  return plurals >= enough && 2 * plurals >= names && !end_alike(groups);
}

/// It is named by the words that all of the names start or end with, if there are any.
FileGroup unite(const Groups& groups) {
  FileGroup united{.name = common_start(groups)};
  for (const FileGroup& group : groups) united.add(group);
  united.name_is_prefix = !united.name.empty();
  if (united.name.empty() && end_alike(groups)) united.name = last_word(groups.front().name);
  return united;
}

Groups unite_alike(Groups groups) {
  const auto has_sheets = [](const FileGroup& group) { return group.files[0]->parts.size() > 1; };
  std::vector<Groups> sets;
  for (FileGroup& group : groups) {
    const auto set = std::ranges::find_if(sets, [&](const Groups& each) {
      return has_sheets(each[0]) == has_sheets(group) && are_alike(each[0].look, group.look);
    });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(std::move(group));
  }
  Groups united;
  for (Groups& set : sets) {
    if (set.size() == 1 || name_different_things(set)) {
      united.append_range(set | std::views::as_rvalue);
    } else {
      united.push_back(unite(set));
    }
  }
  return united;
}

/// For the files of one first-level folder, or those that have none.
Groups group_folder(const std::vector<SurveyedFile*>& files, bool opens_all,
                    const LookAt& look_at) {
  Groups groups;
  for (FileGroup& family : by_name(files))
    groups.append_range(divide(std::move(family), opens_all, look_at) | std::views::as_rvalue);
  groups = unite_alike(std::move(groups));
  const auto is_known = [](const FileGroup& group) { return !group.look.columns.empty(); };
  if (files.front()->folder.empty() || std::ranges::count_if(groups, is_known) > 1) return groups;
  FileGroup whole;
  for (const FileGroup& group : groups) whole.add(group);
  return {std::move(whole)};
}

/// Puts files such as `sales_3.csv` with those of the folder `sales`.
void join_folders(Groups& groups) {
  for (FileGroup& group : groups) {
    if (!group.folder().empty() || group.name.empty()) continue;
    const auto home = std::ranges::find_if(groups, [&](const FileGroup& each) {
      return each.name.empty() && each.folder() == group.name &&
             are_related(each.look, group.look, /*is_series=*/false);
    });
    if (home != groups.end())
      home->add({.files = std::exchange(group.files, {}), .look = group.look});
  }
  std::erase_if(groups, [](const FileGroup& group) { return group.files.empty(); });
}

}  // namespace

void FileGroup::add(const FileGroup& other) {
  files.append_range(other.files);
  look.add(other.look);
}

std::vector<FileGroup> group_files(std::span<SurveyedFile> files, const LookAt& look_at) {
  std::map<std::string, std::vector<SurveyedFile*>> folders;
  for (SurveyedFile& file : files) folders[file.folder].push_back(&file);
  Groups groups;
  for (const auto& [name, own] : folders) {
    groups.append_range(group_folder(own, files.size() <= kFewFiles, look_at) |
                        std::views::as_rvalue);
  }
  join_folders(groups);
  if (groups.size() == 1) groups.front().name.clear();
  return groups;
}

}  // namespace skippr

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
#include "engine/inspect/survey/name_words.h"

namespace skippr {
namespace {

using Groups = std::vector<FileGroup>;

/// So many files can all be opened. More different names than this in a folder are no tables'.
constexpr std::size_t kFewFiles = 1000;
/// How many with like names are opened otherwise.
constexpr std::size_t kSampledFiles = 16;
/// So many names with the same columns are of slices. Fewer may well be of different things.
constexpr std::size_t kManyNames = 6;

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
  // If one of a series has no header, another's first row may have been mistaken for one.
  if (is_series)
    return all.shared > 0 || a.columns.contains("column_1") || b.columns.contains("column_1");
  const Overlap telling(a, b, /*with_commonplace=*/false);
  return telling.fewer > 0 ? 2 * telling.shared >= telling.fewer : 2 * all.shared > all.fewer;
}

/// Needed for files with unlike names: they differ in no more than a few optional columns.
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
    const bool says_nothing = subject.empty() || (is_generic_name(subject) && names.size() > 1);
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

bool has_columns(const FileGroup& group) { return !group.look.columns.empty(); }

/// The words that all of the names start with.
std::string common_start(const Groups& groups) {
  std::vector<std::string> words = split(groups.front().name, '_');
  for (const FileGroup& group : groups) {
    const std::vector<std::string> own = split(group.name, '_');
    words.erase(std::ranges::mismatch(words, own).in1, words.end());
  }
  return fmt::to_string(fmt::join(words, "_"));
}

/// `sales` for `sales_north`.
std::string without_slices(const FileGroup& group) {
  std::vector<std::string> words = split(group.name, '_');
  std::erase_if(words, names_slice);
  return fmt::to_string(fmt::join(words, "_"));
}

/// How many of the names tell themselves apart by a thing, as `dim_customer` does, and not by what
/// could be a slice of one, as `sales_york` does.
std::size_t count_things(const Groups& groups) {
  const auto is_own_thing = [&](const std::string& word) {
    return names_thing(word) && !std::ranges::all_of(groups, [&](const FileGroup& group) {
             return std::ranges::contains(split(group.name, '_'), word);
           });
  };
  return std::ranges::count_if(groups, [&](const FileGroup& group) {
    return std::ranges::any_of(split(group.name, '_'), is_own_thing);
  });
}

/// Whether groups with like columns are all slices of one table. `customer` and `supplier` in one
/// table would be wrong, while `hull` and `york` in two are only untidy, so it takes evidence:
/// their number, or a folder that has nothing else.
bool are_slices(const Groups& alike, bool fill_folder) {
  const std::string& folder = alike.front().folder();
  const bool has_own_folder = fill_folder && !folder.empty() && !is_generic_name(folder);
  if (!has_own_folder && alike.size() < kManyNames) return false;
  const std::size_t things = count_things(alike);
  return things < 2 || 2 * things < alike.size();
}

FileGroup unite(const Groups& groups, std::string name) {
  FileGroup united{.name = std::move(name)};
  for (const FileGroup& group : groups) united.add(group);
  return united;
}

/// Sorts groups into sets, each of those that go with its first.
std::vector<Groups> sets_of(Groups groups,
                            bool (*go_together)(const FileGroup&, const FileGroup&)) {
  std::vector<Groups> sets;
  for (FileGroup& group : groups) {
    const auto set =
        std::ranges::find_if(sets, [&](const Groups& each) { return go_together(each[0], group); });
    (set == sets.end() ? sets.emplace_back() : *set).push_back(std::move(group));
  }
  return sets;
}

bool have_like_columns(const FileGroup& a, const FileGroup& b) {
  const auto has_sheets = [](const FileGroup& group) { return group.files[0]->parts.size() > 1; };
  return has_sheets(a) == has_sheets(b) && are_alike(a.look, b.look);
}

bool differ_by_slice(const FileGroup& a, const FileGroup& b) {
  return without_slices(a) == without_slices(b);
}

Groups unite_slices(Groups groups) {
  const auto known = static_cast<std::size_t>(std::ranges::count_if(groups, has_columns));
  Groups united;
  for (Groups& alike : sets_of(std::move(groups), have_like_columns)) {
    if (alike.size() > 1 && are_slices(alike, /*fill_folder=*/alike.size() == known)) {
      FileGroup& whole = united.emplace_back(unite(alike, common_start(alike)));
      whole.name_is_prefix = !whole.name.empty();
      continue;
    }
    for (const Groups& set : sets_of(std::move(alike), differ_by_slice))
      united.push_back(unite(set, set.size() > 1 ? without_slices(set[0]) : set[0].name));
  }
  return united;
}

/// For the files of one first-level folder, or those that have none.
Groups group_folder(const std::vector<SurveyedFile*>& files, bool opens_all,
                    const LookAt& look_at) {
  Groups groups;
  for (FileGroup& family : by_name(files))
    groups.append_range(divide(std::move(family), opens_all, look_at) | std::views::as_rvalue);
  groups = unite_slices(std::move(groups));
  if (files.front()->folder.empty() || std::ranges::count_if(groups, has_columns) > 1)
    return groups;
  return {unite(groups, "")};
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

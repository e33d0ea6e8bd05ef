#include "engine/inspect/survey/table_globs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "engine/inspect/survey/file_name.h"
#include "schema/names.h"

namespace skippr {
namespace {

/// Anchored, as FilePath::matches() takes them.
using Globs = std::vector<std::string>;

constexpr std::string_view kAnyFolder = "**/";

/// The short form, for the config.
std::string as_written(const std::string& glob) {
  const std::string name(last_part(glob));
  return glob == std::string(kAnyFolder) + name ? name : '/' + glob;
}

/// `sales_*` for the prefix `sales` and the name `Sales_London.csv`.
Globs prefix_globs(const std::string& start, std::string_view name, const std::string& prefix) {
  for (std::size_t end = 0; (end = name.find_first_of("-_ .", end + 1)) != std::string::npos;) {
    if (table_name(escape_invalid_utf8(name.substr(0, end))) == prefix)
      return {start + literal_glob(name.substr(0, end + 1)) + '*'};
  }
  return {};
}

/// With `customers.*` goes a pattern for the day that the export gets a date.
Globs with_dated(const std::string& glob) {
  if (!glob.ends_with(".*") || last_part(glob).find('*') + 1 < last_part(glob).size()) return {};
  return {glob, glob.substr(0, glob.size() - 2) + "[-_][0-9]*"};
}

/// There is one for each month if the name has a month.
Globs strict_globs(const std::string& start, const FileName& name) {
  Globs globs;
  for (const std::string_view month : kMonthNames) {
    std::string glob = start + name.strict_glob(month.substr(0, kShortMonthSize));
    if (!std::ranges::contains(globs, glob)) globs.push_back(std::move(glob));
  }
  return globs;
}

/// The ways to match the file, from the widest to its very path.
std::vector<Globs> candidates_for(const SurveyedFile& file, const FileGroup& group) {
  const std::string& path = file.path.file();
  const std::vector<FileName> names = names_along(path);
  const FileName& name = names.back();
  const std::string folder = literal_glob(path.substr(0, path.find('/'))) + '/';
  // Where the file is, and where else its name would mean the same.
  std::string here;
  for (const FileName& each : names | std::views::take(names.size() - 1))
    here += each.loose_glob() + '/';
  const std::string anywhere = (file.folder.empty() ? "" : folder) + std::string(kAnyFolder);

  std::vector<Globs> candidates;
  if (group.name.empty() && !file.folder.empty()) candidates.push_back({folder + "**"});
  if (group.name.empty() && file.folder.empty())
    candidates = {Globs{anywhere + '*'}, Globs{here + '*'}};
  for (const std::string& start : {name.subject().empty() ? here : anywhere, here}) {
    if (group.name_is_prefix)
      candidates.push_back(prefix_globs(start, last_part(path), group.name));
    candidates.push_back(with_dated(start + name.loose_glob()));
    candidates.push_back({start + name.loose_glob()});
    candidates.push_back(strict_globs(start, name));
  }
  candidates.push_back({literal_glob(path)});
  return candidates;
}

/// The files that a group's patterns must leave alone.
class OtherFiles {
 public:
  OtherFiles(const FileGroup& group, std::span<const SurveyedFile> files)
      : files_(files), is_own_(files.size()) {
    for (const SurveyedFile* file : group.files) is_own_[file - files.data()] = true;
  }

  bool any_match(const std::string& glob) {
    if (matching_.contains(glob)) return true;
    // To look for this first is much quicker than to match.
    const std::string_view name = last_part(glob);
    const std::string_view start = name.substr(0, name.find_first_of("*?[\\"));
    const auto folded = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    for (const auto& [file, is_own] : std::views::zip(files_, is_own_)) {
      if (is_own || !std::ranges::contains_subrange(file.path.file(), start, {}, folded)) continue;
      if (file.path.matches(glob)) return matching_.insert(glob).second;
    }
    return false;
  }

 private:
  std::span<const SurveyedFile> files_;
  std::vector<bool> is_own_;
  std::set<std::string> matching_;
};

}  // namespace

std::vector<std::string> choose_globs(const FileGroup& group, std::span<const SurveyedFile> files) {
  OtherFiles others(group, files);
  Globs chosen;
  for (const SurveyedFile* file : group.files) {
    const auto takes_file = [&](const std::string& glob) { return file->path.matches(glob); };
    if (std::ranges::any_of(chosen | std::views::reverse, takes_file)) continue;
    const std::vector<Globs> candidates = candidates_for(*file, group);
    const auto fits = [&](const Globs& globs) {
      return std::ranges::any_of(globs, takes_file) &&
             std::ranges::none_of(globs, [&](const auto& glob) { return others.any_match(glob); });
    };
    chosen.append_range(*std::find_if(candidates.begin(), candidates.end() - 1, fits));
  }
  return {std::from_range, chosen | std::views::transform(as_written)};
}

}  // namespace skippr

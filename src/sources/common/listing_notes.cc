#include "sources/common/listing_notes.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr {
namespace {

/// A file that no entry matches.
struct Unrouted {
  SourceFile* file = nullptr;
  FilePath path;
};

/// "a.md, b.md, c.md and 2 more"
std::string name_a_few(const std::vector<std::string>& keys) {
  constexpr std::size_t kNamed = 3;
  const std::string names = fmt::format(
      "{}",
      fmt::join(keys | std::views::take(kNamed) | std::views::transform(without_marks), ", "));
  return keys.size() > kNamed ? fmt::format("{} and {} more", names, keys.size() - kNamed) : names;
}

/// The patterns that are one slip of the hand away. Other digits are no slip, and a short word has
/// too many honest neighbours.
std::vector<std::string> slips_of(const std::string& pattern) {
  constexpr std::ptrdiff_t kLeastLetters = 4;
  constexpr std::string_view kAnyOther = "[!0-9]";
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '-'; };
  const std::string_view words = std::string_view(pattern).substr(0, pattern.rfind('.'));
  std::vector<std::string> slips;
  if (pattern.contains('[') || std::ranges::count_if(words, is_letter) < kLeastLetters)
    return slips;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (!is_letter(pattern[at])) continue;
    slips.push_back(std::string(pattern).erase(at, 1));
    slips.push_back(std::string(pattern).replace(at, 1, kAnyOther));
    slips.push_back(std::string(pattern).insert(at, kAnyOther));
    slips.push_back(std::string(pattern).insert(at + 1, kAnyOther));
    if (!is_letter(pattern[at + 1])) continue;
    std::string& swapped = slips.emplace_back(pattern);
    std::swap(swapped[at], swapped[at + 1]);
  }
  return slips;
}

/// Keeps the files that the entry seems to mean out of another table. Returns whether there are
/// any.
bool refuse_near_misses(const TableEntry& entry, std::span<Unrouted> unrouted) {
  constexpr std::size_t kMostTried = 200;
  for (const std::string& slip : entry.globs | std::views::transform(slips_of) | std::views::join) {
    const auto is_meant = [&](const Unrouted& each) { return each.path.matches(slip); };
    const auto tried = unrouted.first(std::min(unrouted.size(), kMostTried));
    const auto first = std::ranges::find_if(tried, is_meant);
    if (first == tried.end()) continue;
    refuse_file(*first->file,
                Error(ErrorKind::kConfig,
                      fmt::format("the `glob` of {} in the source's `tables` matches no file, but "
                                  "nearly matches this one",
                                  entry.table),
                      "Correct the pattern, give this file an entry of its own, or leave it out "
                      "with `exclude`."));
    for (const Unrouted& each : unrouted | std::views::filter(is_meant))
      each.file->fault = first->file->fault;
    return true;
  }
  return false;
}

}  // namespace

void ListingNotes::review(Listing& listing, const FileRules& rules) {
  const auto skipped = news(skipped_, {std::from_range, listing.skipped});
  if (!skipped.empty()) {
    log_.warn("skipped {} that {} no data: {}", counted(skipped.size(), "file"),
              skipped.size() == 1 ? "holds" : "hold", name_a_few(skipped));
  }
  if (!rules.entries().empty()) review_tables(listing.files, rules);
}

void ListingNotes::review_tables(std::vector<SourceFile>& files, const FileRules& rules) {
  std::set<const TableEntry*> used;
  std::vector<Unrouted> unrouted;
  // A file whose folder names its table needs no entry, unless others in that folder have one.
  const auto table_by_folder = [&](const FilePath& path) {
    return rules.usual_stream_of(path.with_sheet(""));
  };
  Names expecting_entries = {table_by_folder({})};
  for (SourceFile& file : files) {
    FilePath path = rules.path_of(file.key);
    const auto entries = rules.entries_of(path);
    used.insert_range(entries);
    if (!entries.empty()) expecting_entries.insert(table_by_folder(path));
    if (entries.empty() && !file.fault && file.size > 0) unrouted.emplace_back(&file, path);
  }
  Names unused;
  for (const TableEntry& entry : rules.entries()) {
    if (!used.contains(&entry) && !refuse_near_misses(entry, unrouted)) unused.insert(entry.table);
  }
  if (const auto tables = news(unused_entries_, std::move(unused)); !tables.empty())
    log_.warn("no file matches {} in the source's `tables`", name_a_few(tables));

  Names rest;
  for (const Unrouted& each : unrouted) {
    const bool is_placed = !expecting_entries.contains(table_by_folder(each.path));
    if (!each.file->fault && !is_placed && rules.single_stream.empty()) rest.insert(each.file->key);
  }
  if (const auto keys = news(unrouted_, std::move(rest)); !keys.empty()) {
    log_.warn("no entry of the source's `tables` matches {}, so the usual rule names the table: {}",
              counted(keys.size(), "file"), name_a_few(keys));
  }
}

std::vector<std::string> ListingNotes::news(Names& noted, Names now) {
  std::vector<std::string> added;
  std::ranges::set_difference(now, noted, std::back_inserter(added));
  noted = std::move(now);
  return added;
}

}  // namespace skippr

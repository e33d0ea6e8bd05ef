#include "engine/inspect/compare/file_tally.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {
namespace {

/// Of a key's records, the table must have the last. But a file may have grown after the next was
/// loaded, and a version outranks the order.
void count_merged(const KeyMismatch& mismatch, bool has_version, std::vector<FileShare>& shares) {
  const auto& [key, matched, only_source, only_mirror] = mismatch;
  const bool is_changed = matched.empty() && !only_source.empty() && !only_mirror.empty();
  for (const EqualRows& rows : only_mirror) shares[rows.last.origin].found.extra += rows.count;
  if (is_changed) --shares[only_mirror.front().last.origin].found.extra;
  for (const EqualRows& rows : only_source) shares[rows.last.origin].found.equal -= rows.count;
  if (only_source.empty()) return;
  const RowDigest last = std::ranges::max(only_source | std::views::transform(&EqualRows::last), {},
                                          &RowDigest::place);
  ComparedRows& counts = shares[last.origin].found;
  if (matched.empty()) {
    ++(is_changed ? counts.changed : counts.missing);
    return;
  }
  const RowDigest& kept = matched.front().last;
  if (kept.place > last.place && !has_version) return;
  --shares[kept.origin].found.equal;
  ++(kept.origin == last.origin && !has_version ? counts.changed : counts.unchecked);
}

/// The rows that no file can give again.
struct Unread {
  std::int64_t rows = 0;
  /// The id of the last file that may have any.
  std::int64_t last_file = kNoFile;
};

Unread find_unread(const std::vector<const FileShare*>& shares, const FileTableRules& rules) {
  Unread unread{rules.rows};
  std::int64_t of_no_file = rules.rows;
  for (const FileShare* share : shares) {
    const std::int64_t own = share->has_other_rows ? share->decoded : share->recorded;
    if (share->is_read) unread.rows -= own;
    of_no_file -= share->is_read ? std::max(own, share->recorded) : share->recorded;
    if (!share->is_read && share->recorded > 0) {
      unread.last_file = std::max(unread.last_file, share->file);
    }
  }
  if (of_no_file > 0) unread.last_file = std::numeric_limits<std::int64_t>::max();
  unread.rows = std::max<std::int64_t>(unread.rows, 0);
  return unread;
}

}  // namespace

void name_file(ComparedTable& table, const std::string& path, FileFinding finding) {
  if (table.files.size() < kMostNamed &&
      !std::ranges::contains(table.files, path, &NamedFile::path))
    table.files.push_back({path, finding});
}

void count_mismatch(const KeyMismatch& mismatch, const FileTableRules& rules,
                    std::vector<FileShare>& shares) {
  if (rules.policy == WritePolicy::kMergeByKey) {
    count_merged(mismatch, rules.has_version, shares);
    return;
  }
  for (const EqualRows& rows : mismatch.only_source) {
    shares[rows.last.origin].found.equal -= rows.count;
    shares[rows.last.origin].found.missing += rows.count;
  }
  for (const EqualRows& rows : mismatch.only_mirror) {
    shares[rows.last.origin].found.extra += rows.count;
  }
}

void sum_shares(const std::vector<const FileShare*>& shares, const FileTableRules& rules,
                std::int64_t rejected, ComparedTable& table) {
  const Unread unread = find_unread(shares, rules);
  ComparedRows& counts = table.counts;
  std::int64_t ambiguous = 0;
  // Rows that are right if they are among the unread.
  std::int64_t strangers = 0;
  for (const FileShare* share : shares) {
    if (!share->is_read || share->has_other_rows) strangers += share->found.extra;
  }
  // Each unread row accounts for one stranger, or for one row that it has displaced.
  std::int64_t unaccounted = std::max<std::int64_t>(unread.rows - strangers, 0);
  std::vector<const FileShare*> wrong;
  for (const FileShare* share : shares) {
    ComparedRows found = share->found;
    if (rules.policy == WritePolicy::kReplacePartition) {
      // Later files have displaced the rest.
      found.missing -= std::clamp<std::int64_t>(share->decoded - share->recorded, 0, found.missing);
    }
    if (!share->is_read || share->has_other_rows) found.extra = 0;
    if (unread.last_file > share->file || (rules.has_version && unread.rows > 0)) {
      const std::int64_t displaced = std::min(found.changed, unaccounted);
      unaccounted -= displaced;
      found.changed -= displaced;
      counts.unchecked += displaced;
    }
    ambiguous += found.unchecked;
    counts.equal += found.equal;
    counts.changed += found.changed;
    counts.missing += found.missing;
    counts.extra += found.extra;
    if (found.wrong() > 0) wrong.push_back(share);
  }
  counts.unchecked += std::min(strangers, unread.rows);
  counts.extra += std::max<std::int64_t>(strangers - unread.rows, 0);
  if (counts.unchecked > 0) {
    table.notes.push_back(counted(counts.unchecked, "row") +
                          " may be from content that the source no longer has, or from no file");
  }
  if (ambiguous > 0) {
    counts.unchecked += ambiguous;
    table.notes.push_back(fmt::format(
        "of {} with several records, the table has one, but not surely the one that should win",
        counted(ambiguous, "key")));
  }
  table.allow_for_rejected(rejected);
  if (counts.wrong() == 0) return;
  for (const FileShare* share : wrong) {
    name_file(table, share->path, FileFinding::kDiffers);
    table.wrong_files.insert(share->file);
  }
  const bool by_file = rules.records_files && rules.policy == WritePolicy::kAppend &&
                       strangers <= unread.rows &&
                       std::ranges::none_of(wrong, &FileShare::has_other_rows);
  table.count_wrong_rows(by_file ? Cure::kRows : Cure::kReload);
}

}  // namespace skippr

#include "sinks/folder/folder_swap.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sinks/folder/folder_marker.h"
#include "wal/segment_name.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStagedSuffix = ".staged";

/// A file that a SegmentCopier wrote.
struct OwnFile {
  /// That of its segment.
  std::string stem;
  /// If it is staged, the name that it waits for.
  std::optional<std::string> final_name;
};

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// The segment's part of `name`, if the rest is at most a counter and one of our extensions.
std::optional<std::string> segment_stem(const std::string& name) {
  constexpr std::size_t kRandomDigits = 16;
  const std::size_t dot = name.find('.');
  if (!commit_in_name(name) || dot == std::string::npos) return std::nullopt;
  if (const std::string extension = name.substr(dot);
      extension != ".parquet" && extension != ".json") {
    return std::nullopt;
  }
  std::string stem = name.substr(0, dot);
  const auto last_part = [&] { return stem.substr(stem.rfind('-') + 1); };
  if (last_part().size() < kRandomDigits && is_made_of(last_part(), "0123456789")) {
    stem.resize(stem.rfind('-'));
  }
  if (last_part().size() != kRandomDigits || !is_made_of(stem, "-0123456789abcdef"))
    return std::nullopt;
  return stem;
}

/// `path` begins below the table's folder. A copy in a folder of someone's own is not ours.
std::optional<OwnFile> as_own_file(std::string_view path) {
  std::vector<std::string> levels = split(path, '/');
  std::string name = std::move(levels.back());
  levels.pop_back();
  const auto is_partition = [](const std::string& level) {
    return level.starts_with("p_") && level.contains('=');
  };
  if (levels.empty() || !std::ranges::all_of(levels, is_partition)) return std::nullopt;
  const bool is_staged = name.starts_with('.') && name.ends_with(kStagedSuffix);
  if (is_staged) name = name.substr(1, name.size() - 1 - kStagedSuffix.size());
  const std::optional<std::string> stem = segment_stem(name);
  if (!stem) return std::nullopt;
  return OwnFile{*stem, is_staged ? std::optional(name) : std::nullopt};
}

void remove_if_empty(fs::path folder, const fs::path& root) {
  std::error_code is_in_use;
  while (folder != root && !fs::is_symlink(folder, is_in_use) && fs::remove(folder, is_in_use)) {
    folder = folder.parent_path();
  }
}

}  // namespace

std::string staged_name(const std::string& name) {
  return fmt::format(".{}{}", name, kStagedSuffix);
}

FolderSwap::FolderSwap(ObjectStore& store, Disk* disk, std::string folder,
                       const std::string& own_marker, std::span<const Segment> segments)
    : store_(store), disk_(disk), folder_(std::move(folder)) {
  for (const Segment& segment : segments) new_stems_.insert(fs::path(segment.file).stem());
  for (const StoredObject& object : store.list(folder_)) {
    const std::string path = object.uri.substr(folder_.size() + 1);
    if (is_marker_name(path) && object.uri != own_marker) throw_shared(folder_, object.uri);
    const std::optional<OwnFile> file = as_own_file(path);
    if (file && !new_stems_.contains(file->stem)) old_uris_.push_back(object.uri);
  }
  // Without the right to remove them, old files would stay beside the new. This one never exists.
  if (disk_ == nullptr && !old_uris_.empty()) store_.remove(own_marker + ".probe");
}

void FolderSwap::finish(WindowSize removals) {
  if (disk_ != nullptr) {
    finish_on_disk();
    return;
  }
  TaskWindow window(removals);
  for (const std::string& uri : old_uris_) window.run(0, [&] { store_.remove(uri); });
  window.finish();
}

void FolderSwap::withdraw() {
  for (const StoredObject& object : store_.list(folder_)) {
    const std::optional<OwnFile> file = as_own_file(object.uri.substr(folder_.size() + 1));
    if (file && new_stems_.contains(file->stem)) store_.remove(object.uri);
  }
}

/// Nothing waits for the disk while a reader could see both the old files and the new.
void FolderSwap::finish_on_disk() {
  std::set<fs::path> changed;
  for (const StoredObject& object : store_.list(folder_)) {
    const std::optional<OwnFile> file = as_own_file(object.uri.substr(folder_.size() + 1));
    if (!file || !file->final_name || !new_stems_.contains(file->stem)) continue;
    const fs::path staged = local_path(object.uri);
    disk_->rename(staged, staged.parent_path() / *file->final_name);
    // A rename does nothing if an earlier try left both names as links to one file.
    disk_->remove(staged);
    changed.insert(staged.parent_path());
  }
  for (const std::string& uri : old_uris_) {
    disk_->remove(local_path(uri));
    changed.insert(local_path(uri).parent_path());
  }
  for (const fs::path& folder : changed) disk_->sync_folder(folder);
  for (const fs::path& folder : changed) remove_if_empty(folder, local_path(folder_));
}

}  // namespace skippr

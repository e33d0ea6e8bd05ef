#include "simulation/machine/storage.h"

#include <chrono>
#include <fstream>
#include <ranges>
#include <stdexcept>

namespace skippr::simulation {
namespace {

namespace fs = std::filesystem;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }
std::string name_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

/// Nothing, half or all: the extremes find faults that an even mix would seldom hit.
int share_to_keep(Dice& dice) { return 50 * static_cast<int>(dice.below(3)); }

}  // namespace

std::optional<Storage::Inode> Storage::find(std::string_view path) const {
  Inode inode = 0;
  for (const auto part : std::views::split(path.substr(root_.size()), '/')) {
    if (part.empty()) continue;
    const Entries& entries = std::get<Folder>(nodes_[inode].body).cached;
    const auto entry = entries.find(std::string_view(part));
    if (entry == entries.end()) return std::nullopt;
    inode = entry->second;
  }
  return inode;
}

void Storage::apply(const Change& change, Entries& entries) {
  for (const auto& [name, inode] : change) {
    entries.erase(name);
    if (inode) entries.emplace(name, *inode);
  }
}

void Storage::change_beside(std::string_view path, Change change) {
  auto& folder = std::get<Folder>(nodes_[find(folder_of(path)).value()].body);
  apply(change, folder.cached);
  folder.unsynced.push_back(std::move(change));
}

void Storage::create_file(std::string_view path, std::int64_t now_ms) {
  nodes_.emplace_back(CachedFile(), now_ms);
  change_beside(path, {{name_of(path), nodes_.size() - 1}});
}

void Storage::create_folder(std::string_view path) {
  nodes_.emplace_back();
  change_beside(path, {{name_of(path), nodes_.size() - 1}});
}

void Storage::link(std::string_view from, std::string_view to) {
  change_beside(to, {{name_of(to), find(from)}});
}

void Storage::rename(std::string_view from, std::string_view to) {
  if (folder_of(from) != folder_of(to)) throw std::logic_error("a rename left its folder");
  if (find(from) == find(to)) return;  // POSIX keeps both links.
  change_beside(to, {{name_of(to), find(from)}, {name_of(from), std::nullopt}});
}

void Storage::remove(std::string_view path) {
  change_beside(path, {{name_of(path), std::nullopt}});
}

void Storage::sync(Inode inode) {
  if (auto* folder = std::get_if<Folder>(&nodes_[inode].body)) {
    folder->stored = folder->cached;
    folder->unsynced.clear();
  } else {
    file(inode).sync();
  }
}

void Storage::fail_sync(Inode inode, Dice& dice) {
  if (auto* file = std::get_if<CachedFile>(&nodes_[inode].body)) {
    file->fail_sync(dice, share_to_keep(dice));
  }
}

void Storage::lose_power(Dice& dice) {
  const int content_kept = share_to_keep(dice);
  for (Node& node : nodes_) {
    if (auto* file = std::get_if<CachedFile>(&node.body)) {
      file->lose_power(dice, content_kept);
      continue;
    }
    auto& folder = std::get<Folder>(node.body);
    const int entries_kept = share_to_keep(dice);
    for (const Change& change : std::exchange(folder.unsynced, {})) {
      if (dice.chance(entries_kept)) apply(change, folder.stored);
    }
    folder.cached = folder.stored;
  }
}

std::map<std::string, Storage::Inode> Storage::list() const {
  std::map<std::string, Inode> all = {{root_, 0}};
  // A folder's entries sort after it, so the loop comes to them too.
  for (const auto& [path, inode] : all) {
    if (const auto* folder = std::get_if<Folder>(&nodes_[inode].body)) {
      for (const auto& [name, child] : folder->cached) all.emplace(path + '/' + name, child);
    }
  }
  return all;
}

void Storage::write_out() const {
  fs::remove_all(root_);
  std::map<Inode, std::string> written;
  for (const auto& [path, inode] : list()) {
    const auto* file = std::get_if<CachedFile>(&nodes_[inode].body);
    if (file == nullptr) {
      fs::create_directory(path);
    } else if (const auto [first, is_new] = written.emplace(inode, path); !is_new) {
      fs::create_hard_link(first->second, path);
    } else {
      std::ofstream(path, std::ios::binary) << file->content();
      const std::chrono::system_clock::time_point created{
          std::chrono::milliseconds(nodes_[inode].created_ms)};
      fs::last_write_time(path, std::chrono::file_clock::from_sys(created));
    }
  }
}

std::optional<std::string> Storage::find_difference() const {
  auto unseen = list();
  unseen.erase(root_);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_)) {
    const std::string& path = entry.path().native();
    // SQLite maps this index into memory, and rebuilds it after a crash.
    if (path.ends_with("-shm")) continue;
    const auto known = unseen.extract(path);
    if (!known) return path;
    const auto* file = std::get_if<CachedFile>(&nodes_[known.mapped()].body);
    if (file != nullptr && file->content().size() != entry.file_size()) return path;
  }
  return unseen.empty() ? std::nullopt : std::optional(unseen.begin()->first);
}

}  // namespace skippr::simulation

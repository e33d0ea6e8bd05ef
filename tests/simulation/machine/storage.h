#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "simulation/machine/cached_file.h"
#include "simulation/machine/dice.h"

namespace skippr::simulation {

/// A model of the files below one real folder, which knows what a power loss would leave of them.
/// It promises no more than POSIX: a file's sync stores its content, a folder's sync its entries,
/// and a rename within a folder is atomic. The caller tells it of each change that it has made.
class Storage {
 public:
  /// A file or a folder, under any name or none.
  using Inode = std::size_t;

  explicit Storage(std::string root) : root_(std::move(root)) {}

  /// All paths are absolute, and those given to the other members must be covered.
  bool covers(std::string_view path) const { return path.starts_with(root_); }
  std::optional<Inode> find(std::string_view path) const;
  CachedFile& file(Inode inode) { return std::get<CachedFile>(nodes_[inode].body); }

  void create_file(std::string_view path, std::int64_t now_ms);
  void create_folder(std::string_view path);
  void link(std::string_view from, std::string_view to);
  void rename(std::string_view from, std::string_view to);
  void remove(std::string_view path);

  void sync(Inode inode);
  /// A file may lose its unsynced writes. A folder's entries wait for the next sync.
  void fail_sync(Inode inode, Dice& dice);
  /// Keeps any subset of the unsynced changes, so a later one may outlive an earlier.
  void lose_power(Dice& dice);

  /// Makes the real folder hold what a reader of the model would see.
  void write_out() const;
  /// A path at which the real folder differs, which shows a change that nobody told of.
  std::optional<std::string> find_difference() const;

 private:
  using Entries = std::map<std::string, Inode, std::less<>>;
  /// Names that are set, or removed, all at once.
  using Change = std::map<std::string, std::optional<Inode>>;

  struct Folder {
    Entries cached;
    Entries stored;
    std::vector<Change> unsynced;
  };
  struct Node {
    std::variant<Folder, CachedFile> body;
    std::int64_t created_ms = 0;
  };

  static void apply(const Change& change, Entries& entries);
  void change_beside(std::string_view path, Change change);
  /// Every path, with each folder before what it holds.
  std::map<std::string, Inode> list() const;

  std::string root_;
  /// The first is the root.
  std::vector<Node> nodes_ = std::vector<Node>(1);
};

}  // namespace skippr::simulation

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "simulation/machine/dice.h"
#include "simulation/machine/fault.h"
#include "simulation/machine/storage.h"

namespace skippr::iceberg {
class Catalog;
}

namespace skippr::simulation {

/// A commit on its way to the catalog.
struct LateCommit {
  std::size_t calls_to_wait = 0;
  std::function<void(iceberg::Catalog&)> arrive;
};

/// All that outlives a process.
struct World {
  Storage storage;
  std::int64_t now_ms = 0;
  std::vector<LateCommit> late_commits;
};

/// Says what is to become of each call, given its kind and what it concerns.
using Adversary = std::function<std::optional<Fault>(Call, std::string_view)>;

/// The disk, the clock and the entropy that the engine gets through the seams, from any thread.
/// Files are real, so that Arrow and DuckDB can read them, and the world's storage mirrors them.
///
/// A process cannot really die here. Its later calls fail and change nothing, until restart().
class Machine {
 public:
  /// Does the real thing, tells the storage, and returns 0 or an errno.
  using Effect = std::function<int()>;

  /// The folder `root` becomes its disk. There is one machine at a time.
  explicit Machine(const std::string& root);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  /// Null if there is none.
  static Machine* current();
  /// The same, if `path` is on its disk.
  static Machine* holding(std::string_view path);

  // For the seams. Those that return a number give 0 or an errno.

  int attempt(Call call, std::string_view path, const Effect& effect);
  /// `write_real` puts all or some of the bytes in the real file.
  int write(std::string_view path, Storage::Inode file, std::size_t offset, std::string_view bytes,
            const std::function<int(std::string_view)>& write_real);
  int sync(std::string_view path, Storage::Inode inode);
  /// For calls that are not the disk's.
  std::optional<Fault> fate_of(Call call, std::string_view subject);
  std::optional<Storage::Inode> find(std::string_view path);
  std::uint64_t random_bits();
  std::int64_t now_ms();

  // For trials, between runs.

  void restore(World saved);
  bool is_dead() const { return cause_of_death_.has_value(); }
  /// Ends what a fault left in force. Returns whether that was a power loss.
  bool restart();
  void lose_power();

  World world;
  /// May be empty.
  Adversary adversary;
  /// Decides the details of each fault.
  Dice dice{0};
  /// Apart from the dice, so that the engine's use of it changes no fault.
  Dice entropy{0};

 private:
  std::recursive_mutex mutex_;
  std::optional<Fault> cause_of_death_;
  bool is_full_ = false;
};

}  // namespace skippr::simulation

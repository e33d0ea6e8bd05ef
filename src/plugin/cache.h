#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "io/disk.h"
#include "plugin/registry.h"
#include "plugin/release.h"

namespace skippr::plugin {

/// One pipeline's need of a plugin.
struct Need {
  std::string name;
  std::optional<Version> pin;
  /// A relative path that tells this pipeline and role from all others.
  std::filesystem::path user;
  /// The connectors that `name` may be a misspelling of.
  std::vector<std::string> built_in;
};

/// A library on the local disk that has just been checked against its SHA-256.
struct Cached {
  std::filesystem::path file;
  Version version;
};

/// The libraries that have been fetched, and the release that each user ran last. Any number of
/// processes may share one, since each fact is one file, written atomically.
class Cache {
 public:
  Cache(std::filesystem::path folder, Registry registry, Disk& disk, Logger log);

  /// The pinned release, or else the one that was recorded, or else the newest. Asks the registry
  /// only for what is missing or damaged.
  Cached obtain(const Need& need) const;

  /// Makes `version` the one that `need` gets without a pin.
  void record(const Need& need, const Version& version) const;

 private:
  std::filesystem::path folder_of(const Need& need) const;
  std::filesystem::path record_of(const Need& need) const;
  std::optional<Version> recorded(const Need& need) const;
  std::optional<std::filesystem::path> find(const Need& need, const Version& version) const;
  std::filesystem::path store(const Need& need, const Release& release) const;
  void repair(const Need& need, const Cached& cached) const;

  std::filesystem::path folder_;
  Registry registry_;
  Disk* disk_;
  Logger log_;
};

}  // namespace skippr::plugin

#include "plugin/cache.h"

#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "io/disk.h"

namespace skippr::plugin {

namespace fs = std::filesystem;

Cache::Cache(fs::path folder, Registry registry, Disk& disk, Logger log)
    : folder_(std::move(folder)),
      registry_(std::move(registry)),
      disk_(&disk),
      log_(std::move(log)) {}

Cached Cache::obtain(const Need& need) const {
  std::optional<Version> version = need.pin ? need.pin : recorded(need);
  std::optional<fs::path> file = version ? find(need, *version) : std::nullopt;
  if (!file) {
    const Release release = registry_.choose(need.name, version, need.built_in);
    if (!version) {
      log_.warn("{0} has no `version`, so this pipeline takes {0} {1} and will stay with it",
                need.name, release.version.text());
    }
    version = release.version;
    file = find(need, *version);
    if (!file) file = store(need, release);
  }
  Cached cached{.file = *file, .version = *version};
  if (sha256_of(read_file(*file).value_or("")) != file->stem().native()) repair(need, cached);
  return cached;
}

void Cache::record(const Need& need, const Version& version) const {
  const fs::path file = record_of(need);
  const std::string line = version.text() + '\n';
  if (read_file(file) == line) return;
  disk_->create_folders(file.parent_path());
  write_atomically(*disk_, file, line);
}

fs::path Cache::folder_of(const Need& need) const { return folder_ / ascii_lower(need.name); }

fs::path Cache::record_of(const Need& need) const {
  return folder_of(need) / "used-by" / need.user;
}

std::optional<Version> Cache::recorded(const Need& need) const {
  const auto line = read_file(record_of(need));
  if (!line) return std::nullopt;
  if (const auto version = Version::parse(trim(*line))) return version;
  throw Error(ErrorKind::kCorruptState,
              fmt::format("{} does not name a release", record_of(need).native()),
              "Pin one with `version`, or remove that file to take the newest.");
}

std::optional<fs::path> Cache::find(const Need& need, const Version& version) const {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_of(need) / version.text(), absent)) {
    if (entry.path().extension() == ".so") return entry.path();
  }
  return std::nullopt;
}

/// The file is named by its SHA-256, so one rename stores both. Besides, the loader tells libraries
/// apart by their paths.
fs::path Cache::store(const Need& need, const Release& release) const {
  const std::string library = registry_.download(need.name, release);
  const fs::path file = folder_of(need) / release.version.text() / (sha256_of(library) + ".so");
  disk_->create_folders(file.parent_path());
  write_atomically(*disk_, file, library);
  log_.info("fetched {} {}", need.name, release.version.text());
  return file;
}

void Cache::repair(const Need& need, const Cached& cached) const {
  log_.warn("{} is damaged, so it is being fetched again", cached.file.native());
  const Release release = registry_.choose(need.name, cached.version, need.built_in);
  if (release.sha256 != cached.file.stem().native()) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("the registry's release {} is not the one that was fetched before",
                            cached.version.text()),
                fmt::format("If you trust the new one, remove {}.", cached.file.native()));
  }
  store(need, release);
}

}  // namespace skippr::plugin

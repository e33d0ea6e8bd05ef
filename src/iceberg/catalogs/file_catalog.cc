#include "iceberg/catalogs/file_catalog.h"

#include <cstdint>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "iceberg/integers.h"
#include "iceberg/metadata_json.h"
#include "iceberg/stored_file.h"

namespace skippr::iceberg {
namespace {

namespace fs = std::filesystem;

struct VersionFile {
  std::int64_t number = 0;  ///< 0 if there is none.
  std::string uri;
};

/// The 7 in "v7.metadata.json" or in its gzipped forms, or 0 for any other name.
std::int64_t version_number(std::string_view name) {
  const bool is_metadata = name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz");
  if (!name.starts_with('v') || !is_metadata) return 0;
  return parse_integer<std::uint32_t>(name.substr(1, name.find('.') - 1)).value_or(0);
}

VersionFile newest_in(const fs::path& folder) {
  VersionFile newest;
  std::string other_metadata;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::string name = entry->path().filename();
    const std::int64_t number = version_number(name);
    if (number > newest.number) newest = {number, file_uri(entry->path())};
    if (number == 0 && name.ends_with(".metadata.json")) other_metadata = name;
  }
  if (failure && failure != std::errc::no_such_file_or_directory) {
    throw Error(ErrorKind::kRetryable,
                fmt::format("cannot list {}: {}", folder.string(), failure.message()),
                "Check that it is a folder, and that this user may read it.");
  }
  if (newest.number == 0 && !other_metadata.empty()) {
    throw Error(
        ErrorKind::kConfig,
        fmt::format("{} belongs to a table of another catalog", (folder / other_metadata).string()),
        "Use another `warehouse` or `table_namespace`.");
  }
  return newest;
}

class FileCatalog final : public Catalog {
 public:
  FileCatalog(fs::path warehouse, ObjectStore& store, Disk& disk)
      : warehouse_(std::move(warehouse)), store_(store), disk_(disk) {}

  std::optional<TableVersion> load(const TableName& table) override {
    const VersionFile newest = newest_in(metadata_folder(table));
    if (newest.number == 0) return std::nullopt;
    return TableVersion{newest.uri, decode_stored(store_, newest.uri, decode_metadata)};
  }

  TableVersion commit(const TableName& table, const TableVersion* base,
                      TableMetadata next) override {
    const fs::path folder = metadata_folder(table);
    // A free name proves nothing by itself, since expiry frees old ones.
    const VersionFile newest = newest_in(folder);
    if (!is_version(newest, base)) throw_conflict(base);
    if (base != nullptr) next.log_previous({base->metadata.last_updated_ms, newest.uri});

    const fs::path file = folder / fmt::format("v{}.metadata.json", newest.number + 1);
    if (!create_if_absent(file, encode_metadata(next))) throw_conflict(base);
    try {
      disk_.sync_folder(folder);
      // Others have built on this version, or they took its name and expired it meanwhile.
      if (newest_in(folder).number != newest.number + 1) throw_conflict(base);
    } catch (const Error& error) {
      throw Error(ErrorKind::kOutcomeUnknown, error.message(), error.hint());
    }
    return {file_uri(file), std::move(next)};
  }

 private:
  fs::path metadata_folder(const TableName& table) const {
    return warehouse_ / table.space / table.name / "metadata";
  }

  bool is_version(const VersionFile& file, const TableVersion* version) const {
    if (version == nullptr) return file.number == 0;
    // A table that was dropped and made again reuses the names.
    return file.uri == version->metadata_location &&
           decode_stored(store_, file.uri, decode_metadata).uuid == version->metadata.uuid;
  }

  /// Unlike a rename, a link fails if the name is taken.
  bool create_if_absent(const fs::path& file, std::string_view content) const {
    const fs::path staged = temporary_sibling(file);
    store_.put(file_uri(staged), content);
    std::optional<Error> failure;
    try {
      if (!disk_.link(staged, file)) {
        failure.emplace(ErrorKind::kConfig, fmt::format("cannot make the link {}", file.string()),
                        "Put the warehouse on a file system that has hard links.");
      }
    } catch (const Error& error) {
      failure = error;
    }
    // Over NFS, a link that was made may be reported as failed.
    std::error_code absent;
    const bool is_ours = !failure || fs::equivalent(staged, file, absent);
    discard(store_, file_uri(staged));
    if (!is_ours && !fs::exists(file, absent)) throw Error(*failure);
    return is_ours;
  }

  fs::path warehouse_;
  ObjectStore& store_;
  Disk& disk_;
};

}  // namespace

std::unique_ptr<Catalog> make_file_catalog(fs::path warehouse, ObjectStore& store, Disk& disk) {
  return std::make_unique<FileCatalog>(std::move(warehouse), store, disk);
}

}  // namespace skippr::iceberg

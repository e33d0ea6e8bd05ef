#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/disk.h"

namespace arrow::io {
class RandomAccessFile;
}

namespace skippr {

struct StoredObject {
  std::string uri;
  std::int64_t bytes = 0;
  std::int64_t modified_ms = 0;
  /// Differs whenever the content does, as an ETag. Empty if the store's listings do not tell.
  std::string version;
};

struct VersionedContent {
  std::string content;
  std::string version;
};

enum class ListDepth : std::uint8_t { kAll, kThisFolder };

/// What DuckDB needs to read from a store. It holds credentials, so never log or store it.
struct DuckDbSecret {
  /// The options of CREATE SECRET.
  std::string type;
  std::vector<std::pair<std::string, std::string>> parameters;
  /// Settings of the extension that reads. One with no value is to be reset.
  std::vector<std::pair<std::string, std::optional<std::string>>> settings;
};

/// Files addressed by URI, in which nothing is percent-decoded. Every write is durable, name
/// included, when it returns, and no reader sees half of one. Implementations are thread-safe and
/// throw Error. See open_store().
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Null if there is no such object.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& uri) = 0;

  /// Like find(), for an object that must exist.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& uri);

  /// The whole object, or nothing if it does not exist.
  virtual std::optional<std::string> get(const std::string& uri);

  /// Like get(), in one request, with the version for put_if(). It stops at `max_bytes`.
  virtual std::optional<VersionedContent> get_versioned(const std::string& uri,
                                                        std::int64_t max_bytes) = 0;

  /// Exactly those bytes of a listed object. Throws kSource if it has a version that is no longer
  /// current. Errors leave it to the caller to name the object.
  virtual std::string read(const StoredObject& object, std::int64_t offset, std::int64_t size) = 0;

  /// Creates or replaces an object, which appears on finish(). Dropping the writer discards it.
  /// The writer must not outlive the store.
  virtual std::unique_ptr<FileWriter> create(const std::string& uri) = 0;

  /// Like create(), in one piece.
  void put(const std::string& uri, std::string_view content);

  /// Replaces `version`, or with an empty one creates the object, and returns the new version.
  /// Nothing if the condition did not hold, perhaps because a try whose reply was lost took effect.
  virtual std::optional<std::string> put_if(const std::string& uri, std::string_view content,
                                            const std::string& version) = 0;

  /// Like put(), from a local file that never changes again, by the cheapest means at hand.
  virtual void adopt(const std::filesystem::path& file, const std::string& uri);

  /// Like put(), from an object of another store. Within one service, the server does the copying.
  virtual void copy(ObjectStore& from, const std::string& from_uri, const std::string& uri);

  /// A missing object is no error.
  virtual void remove(const std::string& uri) = 0;

  /// Every object whose URI starts with `prefix`, including folder markers, which end in a slash.
  virtual std::vector<StoredObject> list_prefix(const std::string& prefix, ListDepth depth) = 0;

  /// Every file at any depth below `folder`.
  std::vector<StoredObject> list(const std::string& folder);

  /// Throws if, as far as it can tell without writing, objects cannot be put below `folder`.
  virtual void probe(const std::string& folder) = 0;

  /// For reading below `folder` now: the credentials may expire. Nothing if DuckDB needs none.
  virtual std::optional<DuckDbSecret> duckdb_secret(const std::string& /*folder*/) {
    return std::nullopt;
  }
};

/// The store that open_store() gives for local URIs. `disk` must outlive it.
std::unique_ptr<ObjectStore> make_file_store(Disk& disk);

inline bool is_local(std::string_view uri) {
  return uri.starts_with("file:") || uri.starts_with('/');
}
inline bool is_remote(std::string_view uri) { return !is_local(uri); }

/// `folder` with a slash at its end, unless it is empty.
std::string as_prefix(std::string folder);

/// The path in `file:///a/b`, `file:/a/b` or `/a/b`. As in Iceberg's own locations, nothing in it
/// is percent-decoded.
std::filesystem::path local_path(std::string_view uri);

/// The inverse of local_path(), for an absolute path.
std::string file_uri(const std::filesystem::path& path);

/// Opens a local file for reading at any offset.
std::shared_ptr<arrow::io::RandomAccessFile> open_local_file(const std::filesystem::path& file);

/// Appends all of `input`, which errors call `name`, to `output`, and finishes that.
void copy_contents(arrow::io::RandomAccessFile& input, const std::string& name, FileWriter& output);

}  // namespace skippr

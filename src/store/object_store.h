#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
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
};

/// Files addressed by URI. Every write is durable, name included, when it returns, and no reader
/// sees half of one. Implementations are thread-safe and throw Error.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// The whole object, or nothing if it does not exist.
  virtual std::optional<std::string> get(const std::string& uri) = 0;

  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& uri) = 0;

  /// Creates or replaces an object.
  virtual void put(const std::string& uri, std::string_view content) = 0;

  /// Like put(), in pieces. The object appears on finish(); dropping the writer discards it.
  virtual std::unique_ptr<FileWriter> create(const std::string& uri) = 0;

  /// Like put(), from a local file that never changes again, by the cheapest means at hand.
  virtual void adopt(const std::filesystem::path& file, const std::string& uri) = 0;

  /// Like put(), from an object of another store. Within one service, the server does the copying.
  virtual void copy(ObjectStore& from, const std::string& from_uri, const std::string& uri);

  /// Every object at any depth below `folder`, which has no slash at its end.
  virtual std::vector<StoredObject> list(const std::string& folder) = 0;

  /// Throws if, as far as it can tell without writing, objects cannot be put below `folder`.
  virtual void probe(const std::string& folder) = 0;

  /// A missing object is no error.
  virtual void remove(const std::string& uri) = 0;
};

/// A store for `file://` URIs. `disk` must outlive it.
std::unique_ptr<ObjectStore> make_file_store(Disk& disk);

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

#include "store/object_store.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <fmt/format.h>

#include "io/arrow_status.h"

namespace skippr {

namespace fs = std::filesystem;

std::shared_ptr<arrow::io::RandomAccessFile> ObjectStore::open(const std::string& uri) {
  if (auto file = find(uri)) return file;
  throw Error(ErrorKind::kRetryable, fmt::format("cannot open {}: there is no such object", uri));
}

std::optional<std::string> ObjectStore::get(const std::string& uri) {
  const auto file = find(uri);
  if (!file) return std::nullopt;
  const std::string action = "read " + uri;
  return check(file->Read(check(file->GetSize(), action)), action)->ToString();
}

void ObjectStore::put(const std::string& uri, std::string_view content) {
  const auto writer = create(uri);
  writer->append(content);
  writer->finish();
}

void ObjectStore::adopt(const fs::path& file, const std::string& uri) {
  copy_contents(*open_local_file(file), file, *create(uri));
}

void ObjectStore::copy(ObjectStore& from, const std::string& from_uri, const std::string& uri) {
  copy_contents(*from.open(from_uri), from_uri, *create(uri));
}

std::vector<StoredObject> ObjectStore::list(const std::string& folder) {
  std::vector<StoredObject> objects = list_prefix(as_prefix(folder), ListDepth::kAll);
  std::erase_if(objects, [](const StoredObject& object) { return object.uri.ends_with('/'); });
  return objects;
}

std::string as_prefix(std::string folder) {
  if (!folder.empty() && !folder.ends_with('/')) folder += '/';
  return folder;
}

fs::path local_path(std::string_view uri) {
  std::string_view path = uri;
  if (path.starts_with("file://")) {
    path.remove_prefix(7);
  } else if (path.starts_with("file:")) {
    path.remove_prefix(5);
  }
  if (!path.starts_with('/')) {
    throw Error(ErrorKind::kConfig, fmt::format("'{}' is not an absolute file URI", uri),
                "Write it with three slashes, as in file:///data/lake.");
  }
  return path;
}

std::string file_uri(const fs::path& path) { return "file://" + path.string(); }

std::shared_ptr<arrow::io::RandomAccessFile> open_local_file(const fs::path& file) {
  return check(arrow::io::ReadableFile::Open(file.string()), "open " + file.string());
}

void copy_contents(arrow::io::RandomAccessFile& input, const std::string& name,
                   FileWriter& output) {
  constexpr std::int64_t kBlockBytes = 4 << 20;
  while (true) {
    const auto block = check(input.Read(kBlockBytes), "read " + name);
    if (block->size() == 0) break;
    output.append(std::string_view(*block));
  }
  output.finish();
}

}  // namespace skippr

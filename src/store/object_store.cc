#include "store/object_store.h"

#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "io/arrow_status.h"
#include "io/try_remove.h"
#include "io/writable.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// A temporary name that becomes `target` on publish(), and is removed otherwise.
class Staging {
 public:
  Staging(Disk& disk, fs::path target)
      : disk_(disk), target_(std::move(target)), path_(temporary_sibling(target_)) {
    disk_.create_folders(target_.parent_path());
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { try_remove(disk_, path_); }

  const fs::path& path() const { return path_; }

  void publish() {
    disk_.rename(path_, target_);
    disk_.sync_folder(target_.parent_path());
  }

 private:
  Disk& disk_;
  fs::path target_;
  fs::path path_;
};

class StagedWriter final : public FileWriter {
 public:
  StagedWriter(Disk& disk, fs::path target)
      : staging_(disk, std::move(target)), writer_(disk.create(staging_.path())) {}

  void append(std::string_view bytes) override { writer_->append(bytes); }

  void finish() override {
    writer_->finish();
    staging_.publish();
  }

 private:
  Staging staging_;
  std::unique_ptr<FileWriter> writer_;
};

class FileStore final : public ObjectStore {
 public:
  explicit FileStore(Disk& disk) : disk_(disk) {}

  std::optional<std::string> get(const std::string& uri) override {
    return read_file(local_path(uri));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& uri) override {
    return open_local_file(local_path(uri));
  }

  void put(const std::string& uri, std::string_view content) override {
    const auto writer = create(uri);
    writer->append(content);
    writer->finish();
  }

  std::unique_ptr<FileWriter> create(const std::string& uri) override {
    return std::make_unique<StagedWriter>(disk_, local_path(uri));
  }

  void adopt(const fs::path& file, const std::string& uri) override {
    if (Staging staging(disk_, local_path(uri)); disk_.link(file, staging.path())) {
      staging.publish();
      return;
    }
    copy_contents(*open_local_file(file), file, *create(uri));
  }

  std::vector<StoredObject> list(const std::string& folder) override {
    const fs::path root = local_path(folder);
    std::vector<StoredObject> objects;
    if (!fs::exists(root)) return objects;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      struct stat status{};
      if (::stat(entry.path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      objects.push_back({folder + '/' + entry.path().lexically_relative(root).string(),
                         status.st_size, status.st_mtime * 1000});
    }
    return objects;
  }

  void probe(const std::string& folder) override { require_writable(local_path(folder)); }

  void remove(const std::string& uri) override { disk_.remove(local_path(uri)); }

 private:
  Disk& disk_;
};

}  // namespace

void ObjectStore::copy(ObjectStore& from, const std::string& from_uri, const std::string& uri) {
  copy_contents(*from.open(from_uri), from_uri, *create(uri));
}

std::unique_ptr<ObjectStore> make_file_store(Disk& disk) {
  return std::make_unique<FileStore>(disk);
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

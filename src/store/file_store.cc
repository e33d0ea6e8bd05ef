#include <cerrno>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/checksum.h"
#include "io/arrow_status.h"
#include "io/descriptor.h"
#include "io/try_remove.h"
#include "io/writable.h"
#include "store/object_store.h"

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

/// Waits for an exclusive lock, which lasts as long as the descriptor.
Descriptor lock_folder(const fs::path& folder) {
  Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (descriptor.get() < 0) throw_system_error("open", folder.native());
  while (::flock(descriptor.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw_system_error("lock", folder.native());
  }
  return descriptor;
}

/// File times tick too coarsely to serve as a version.
std::string content_version(std::string_view content) {
  return fmt::format("{:016x}", Checksum::of(content));
}

class FileStore final : public ObjectStore {
 public:
  explicit FileStore(Disk& disk) : disk_(disk) {}

  std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& uri) override {
    return is_present(local_path(uri)) ? open(uri) : nullptr;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& uri) override {
    return open_local_file(local_path(uri));
  }

  std::optional<std::string> get(const std::string& uri) override {
    return read_file(local_path(uri));
  }

  std::optional<VersionedContent> get_versioned(const std::string& uri,
                                                std::int64_t max_bytes) override {
    return get(uri).transform([&](const std::string& content) {
      return VersionedContent{content.substr(0, max_bytes), content_version(content)};
    });
  }

  std::string read(const StoredObject& object, std::int64_t offset, std::int64_t size) override {
    const auto bytes = check(open(object.uri)->ReadAt(offset, size), "read the file");
    if (bytes->size() == size) return bytes->ToString();
    throw Error(ErrorKind::kSource, "the file was shortened after it was listed",
                "Run again to read what is there now.");
  }

  std::unique_ptr<FileWriter> create(const std::string& uri) override {
    return std::make_unique<StagedWriter>(disk_, local_path(uri));
  }

  std::optional<std::string> put_if(const std::string& uri, std::string_view content,
                                    const std::string& version) override {
    const fs::path folder = local_path(uri).parent_path();
    disk_.create_folders(folder);
    const Descriptor lock = lock_folder(folder);
    if (get(uri).transform(content_version).value_or("") != version) return std::nullopt;
    put(uri, content);
    return content_version(content);
  }

  void adopt(const fs::path& file, const std::string& uri) override {
    if (Staging staging(disk_, local_path(uri)); disk_.link(file, staging.path())) {
      staging.publish();
      return;
    }
    ObjectStore::adopt(file, uri);
  }

  void remove(const std::string& uri) override { disk_.remove(local_path(uri)); }

  std::vector<StoredObject> list_prefix(const std::string& prefix, ListDepth depth) override {
    const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
    const fs::path root = local_path(folder);
    std::vector<StoredObject> objects;
    if (!fs::exists(root)) return objects;
    for (fs::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
      std::string uri = folder + entry->path().native().substr(root.native().size());
      const bool matches = uri.starts_with(prefix);
      if (!matches || depth == ListDepth::kThisFolder) entry.disable_recursion_pending();
      struct stat status{};
      if (matches && ::stat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
        objects.push_back({std::move(uri), status.st_size, status.st_mtime * 1000});
      }
    }
    return objects;
  }

  void probe(const std::string& folder) override { require_writable(local_path(folder)); }

 private:
  Disk& disk_;
};

}  // namespace

std::unique_ptr<ObjectStore> make_file_store(Disk& disk) {
  return std::make_unique<FileStore>(disk);
}

}  // namespace skippr

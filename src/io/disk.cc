#include "io/disk.h"

#include <array>
#include <cerrno>
#include <chrono>
#include <future>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/random.h"
#include "io/descriptor.h"
#include "io/try_remove.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// Whoever made this folder may have failed, or been killed, before it synced the one above. Then
/// it has put nothing there. One that we could not have made is not ours to sync.
bool may_be_unsynced(const fs::path& folder) {
  std::error_code unreadable;
  return fs::is_empty(folder, unreadable) && ::access(folder_of(folder).c_str(), R_OK | W_OK) == 0;
}

class LocalFileWriter final : public FileWriter {
 public:
  explicit LocalFileWriter(fs::path file)
      : file_(std::move(file)),
        fd_(::open(file_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!fd_) throw_system_error("create", file_.native());
  }

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = ::write(fd_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) throw_system_error("write", file_.native());
      bytes.remove_prefix(written);
      unsynced_ += written;
    }
    const bool is_syncing =
        syncing_.valid() && syncing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    if (unsynced_ < kEarlySyncBytes || is_syncing) return;
    finish_early_sync();
    syncing_ = std::async(std::launch::async, [this] { sync(); });
    unsynced_ = 0;
  }

  void finish() override {
    finish_early_sync();
    sync();
    fd_ = Descriptor();
  }

 private:
  /// A large file is synced as it grows, so that finish() has little left to wait for. Starting the
  /// writeback would not do: the bytes would stay in the cache of the disk, or of its host.
  static constexpr std::int64_t kEarlySyncBytes = 8 << 20;

  void sync() const {
    if (::fsync(fd_.get()) != 0) throw_system_error("sync", file_.native());
  }

  /// The system reports a failed write only once, so no sync's outcome may be passed over.
  void finish_early_sync() {
    if (syncing_.valid()) syncing_.get();
  }

  fs::path file_;
  Descriptor fd_;
  std::int64_t unsynced_ = 0;
  /// Destroying it waits for its thread, which uses the members above.
  std::future<void> syncing_;
};

class LocalDisk final : public Disk {
 public:
  std::unique_ptr<FileWriter> create(const fs::path& file) override {
    return std::make_unique<LocalFileWriter>(file);
  }

  void create_folders(const fs::path& folder) override {
    std::error_code absent;
    if (fs::is_directory(folder, absent)) {
      if (may_be_unsynced(folder)) sync_folder(folder_of(folder));
      return;
    }
    create_folders(folder_of(folder));
    if (::mkdir(folder.c_str(), 0777) != 0) {
      const int code = errno;
      if (code != EEXIST || !fs::is_directory(folder, absent)) {
        errno = code;
        throw_system_error("create the folder", folder.native());
      }
    }
    sync_folder(folder_of(folder));
  }

  void sync_folder(const fs::path& folder) override {
    const Descriptor fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!fd || ::fsync(fd.get()) != 0) throw_system_error("sync the folder", folder.native());
  }

  void rename(const fs::path& from, const fs::path& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) throw_system_error("replace", to.native());
  }

  bool link(const fs::path& from, const fs::path& to) override {
    if (::link(from.c_str(), to.c_str()) == 0) return true;
    if (errno == EXDEV || errno == EPERM || errno == EOPNOTSUPP || errno == EMLINK) return false;
    throw_system_error("create", to.native());
  }

  void remove(const fs::path& file) override {
    if (::unlink(file.c_str()) != 0 && errno != ENOENT) throw_system_error("remove", file.native());
  }
};

}  // namespace

Disk& local_disk() {
  static LocalDisk disk;
  return disk;
}

fs::path temporary_sibling(const fs::path& file) {
  return folder_of(file) / fmt::format(".{:016x}.tmp", random_bits());
}

void write_atomically(Disk& disk, const fs::path& file, std::string_view content) {
  const fs::path temporary = temporary_sibling(file);
  try {
    const auto writer = disk.create(temporary);
    writer->append(content);
    writer->finish();
    disk.rename(temporary, file);
  } catch (const Error&) {
    try_remove(disk, temporary);
    throw;
  }
  disk.sync_folder(folder_of(file));
}

bool is_present(const fs::path& path) {
  if (::access(path.c_str(), F_OK) == 0) return true;
  if (errno != ENOENT) throw_system_error("open", path.native());
  return false;
}

std::optional<std::string> read_file(const fs::path& file) {
  const Descriptor fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd && errno == ENOENT) return std::nullopt;
  if (!fd) throw_system_error("open", file.native());
  std::string content;
  std::array<char, 1 << 16> block;  // NOLINT(*-member-init): filled by read()
  while (true) {
    const ssize_t count = ::read(fd.get(), block.data(), block.size());
    if (count == 0) return content;
    if (count > 0) {
      content.append(block.data(), count);
    } else if (errno != EINTR) {
      throw_system_error("read", file.native());
    }
  }
}

}  // namespace skippr

// The linker sends the engine's own system calls here (see CMakeLists.txt), so the real LocalDisk
// is under test and the product needs no hook. Calls made inside other libraries do not come here.

#include <cerrno>
#include <cstdarg>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <fcntl.h>
#include <unistd.h>

#include "simulation/machine/machine.h"
#include "simulation/seams/seam.h"

namespace skippr::simulation {

SKIPPR_SEAM(open, "open", (const char* path, int flags, ...)->int);
SKIPPR_SEAM(close, "close", (int fd)->int);
SKIPPR_SEAM(write, "write", (int fd, const char* bytes, std::size_t size)->ssize_t);
SKIPPR_SEAM(ftruncate, "ftruncate", (int fd, off_t size)->int);
SKIPPR_SEAM(fsync, "fsync", (int fd)->int);
SKIPPR_SEAM(mkdir, "mkdir", (const char* path, mode_t mode)->int);
SKIPPR_SEAM(link, "link", (const char* from, const char* to)->int);
SKIPPR_SEAM(rename, "rename", (const char* from, const char* to)->int);
SKIPPR_SEAM(unlink, "unlink", (const char* path)->int);

namespace {

struct OpenFile {
  std::string path;
  Storage::Inode inode = 0;
};

/// Those on the machine's disk, by descriptor.
std::map<int, OpenFile> open_files;
std::mutex open_files_mutex;

std::optional<OpenFile> open_file(int fd) {
  const std::scoped_lock lock(open_files_mutex);
  const auto found = open_files.find(fd);
  return found == open_files.end() ? std::nullopt : std::optional(found->second);
}

/// From 0 or an errno to what a system call returns.
int result_of(int failure) {
  if (failure == 0) return 0;
  errno = failure;
  return -1;
}

/// Makes a system call that changes `path`, and has `tell` inform the storage if it worked.
int change(Call call, const std::string& path, const std::function<int()>& real,
           const std::function<void(Storage&)>& tell) {
  Machine* machine = Machine::holding(path);
  if (machine == nullptr) return real();
  return result_of(machine->attempt(call, path, [&] {
    if (real() != 0) return errno;
    tell(machine->world.storage);
    return 0;
  }));
}

}  // namespace

int simulated_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  Machine* machine = Machine::holding(path);
  if (machine == nullptr) return real_open(path, flags, mode);

  const bool creates = (flags & O_CREAT) != 0 && !machine->find(path);
  int fd = -1;
  const int failure = machine->attempt(creates ? Call::kWrite : Call::kRead, path, [&] {
    fd = real_open(path, flags, mode);
    if (fd < 0) return errno;
    if (creates) machine->world.storage.create_file(path, machine->world.now_ms);
    return 0;
  });
  if (failure != 0) return result_of(failure);
  const std::scoped_lock lock(open_files_mutex);
  open_files[fd] = {path, machine->find(path).value()};
  return fd;
}

int simulated_close(int fd) {
  const std::scoped_lock lock(open_files_mutex);
  open_files.erase(fd);
  return real_close(fd);
}

ssize_t simulated_write(int fd, const char* bytes, std::size_t size) {
  const auto file = open_file(fd);
  if (!file) return real_write(fd, bytes, size);
  const auto write_real = [&](std::string_view part) {
    return real_write(fd, part.data(), part.size()) == std::ssize(part) ? 0 : EIO;
  };
  const int failure = Machine::current()->write(file->path, file->inode, ::lseek(fd, 0, SEEK_CUR),
                                                {bytes, size}, write_real);
  return failure != 0 ? result_of(failure) : static_cast<ssize_t>(size);
}

int simulated_ftruncate(int fd, off_t size) {
  const OpenFile file = open_file(fd).value_or(OpenFile());
  return change(
      Call::kWrite, file.path, [&] { return real_ftruncate(fd, size); },
      [&](Storage& storage) { storage.file(file.inode).resize(size); });
}

int simulated_fsync(int fd) {
  const auto file = open_file(fd);
  return file ? result_of(Machine::current()->sync(file->path, file->inode)) : real_fsync(fd);
}

int simulated_mkdir(const char* path, mode_t mode) {
  return change(
      Call::kName, path, [&] { return real_mkdir(path, mode); },
      [&](Storage& storage) { storage.create_folder(path); });
}

int simulated_link(const char* from, const char* to) {
  return change(
      Call::kName, to, [&] { return real_link(from, to); },
      [&](Storage& storage) { storage.link(from, to); });
}

int simulated_rename(const char* from, const char* to) {
  return change(
      Call::kName, to, [&] { return real_rename(from, to); },
      [&](Storage& storage) { storage.rename(from, to); });
}

int simulated_unlink(const char* path) {
  // To remove what is not there changes nothing, and is not worth a fault.
  Machine* machine = Machine::holding(path);
  if (machine != nullptr && !machine->find(path)) return result_of(ENOENT);
  return change(
      Call::kRemove, path, [&] { return real_unlink(path); },
      [&](Storage& storage) { storage.remove(path); });
}

}  // namespace skippr::simulation

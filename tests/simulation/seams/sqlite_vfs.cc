// A layer over SQLite's own Unix VFS, which keeps the locks and the shared memory. Folders are
// synced exactly when that VFS would sync them.

#include "simulation/seams/sqlite_vfs.h"

#include <cerrno>
#include <string_view>
#include <utility>

#include <sqlite3.h>

#include "simulation/machine/machine.h"

namespace skippr::simulation {
namespace {

sqlite3_vfs* unix_vfs = nullptr;

/// SQLite allocates it, with room for the Unix VFS's own file after it.
struct File {
  sqlite3_file base;
  Machine* machine;
  const char* path;
  Storage::Inode inode;
  bool owes_folder_sync;
};

File& ours(sqlite3_file* file) { return *reinterpret_cast<File*>(file); }
sqlite3_file* inner(sqlite3_file* file) { return reinterpret_cast<sqlite3_file*>(&ours(file) + 1); }

/// Hands the call to the Unix VFS as it is.
template <auto Method, typename... Arguments>
auto pass_on(sqlite3_file* file, Arguments... arguments) {
  return (inner(file)->pMethods->*Method)(inner(file), arguments...);
}

int errno_of(int code) { return code == SQLITE_OK ? 0 : EIO; }

int sync_folder_of(Machine& machine, std::string_view path) {
  const std::string_view folder = path.substr(0, path.rfind('/'));
  return machine.sync(folder, machine.find(folder).value());
}

int read_file(sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
  if (ours(file).machine->fate_of(Call::kRead, ours(file).path)) return SQLITE_IOERR_READ;
  return pass_on<&sqlite3_io_methods::xRead>(file, bytes, size, offset);
}

int write_file(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const auto write_real = [&](std::string_view part) {
    return errno_of(pass_on<&sqlite3_io_methods::xWrite>(file, part.data(), part.size(), offset));
  };
  const std::string_view all(static_cast<const char*>(bytes), size);
  const int failure =
      ours(file).machine->write(ours(file).path, ours(file).inode, offset, all, write_real);
  if (failure == ENOSPC) return SQLITE_FULL;
  return failure == 0 ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

int truncate_file(sqlite3_file* file, sqlite3_int64 size) {
  Machine& machine = *ours(file).machine;
  const int failure = machine.attempt(Call::kWrite, ours(file).path, [&] {
    machine.world.storage.file(ours(file).inode).resize(size);
    return errno_of(pass_on<&sqlite3_io_methods::xTruncate>(file, size));
  });
  return failure == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

int sync_file(sqlite3_file* file, int /*flags*/) {
  File& self = ours(file);
  if (self.machine->sync(self.path, self.inode) != 0) return SQLITE_IOERR_FSYNC;
  // The Unix VFS tries this once for each journal that it opens, and ignores a failure.
  if (std::exchange(self.owes_folder_sync, false)) sync_folder_of(*self.machine, self.path);
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kMethods = {
    .iVersion = 2,
    .xClose = pass_on<&sqlite3_io_methods::xClose>,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = pass_on<&sqlite3_io_methods::xFileSize>,
    .xLock = pass_on<&sqlite3_io_methods::xLock>,
    .xUnlock = pass_on<&sqlite3_io_methods::xUnlock>,
    .xCheckReservedLock = pass_on<&sqlite3_io_methods::xCheckReservedLock>,
    .xFileControl = pass_on<&sqlite3_io_methods::xFileControl>,
    .xSectorSize = pass_on<&sqlite3_io_methods::xSectorSize>,
    .xDeviceCharacteristics = pass_on<&sqlite3_io_methods::xDeviceCharacteristics>,
    .xShmMap = pass_on<&sqlite3_io_methods::xShmMap>,
    .xShmLock = pass_on<&sqlite3_io_methods::xShmLock>,
    .xShmBarrier = pass_on<&sqlite3_io_methods::xShmBarrier>,
    .xShmUnmap = pass_on<&sqlite3_io_methods::xShmUnmap>,
};

int open_file(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) {
  Machine* machine = path != nullptr ? Machine::holding(path) : nullptr;
  if (machine == nullptr) return unix_vfs->xOpen(unix_vfs, path, file, flags, granted);

  file->pMethods = nullptr;
  const bool may_create = (flags & SQLITE_OPEN_CREATE) != 0;
  const bool creates = may_create && !machine->find(path);
  const int failure = machine->attempt(creates ? Call::kWrite : Call::kRead, path, [&] {
    const int code = unix_vfs->xOpen(unix_vfs, path, inner(file), flags, granted);
    if (code == SQLITE_OK && creates) machine->world.storage.create_file(path, machine->now_ms());
    return errno_of(code);
  });
  if (failure != 0) return SQLITE_CANTOPEN;
  const bool is_journal = (flags & (SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL)) != 0;
  ours(file) = {{&kMethods}, machine, path, machine->find(path).value(), may_create && is_journal};
  return SQLITE_OK;
}

int delete_file(sqlite3_vfs* /*vfs*/, const char* path, int syncs_folder) {
  Machine* machine = Machine::holding(path);
  if (machine == nullptr || !machine->find(path)) {
    return unix_vfs->xDelete(unix_vfs, path, syncs_folder);
  }
  const int failure = machine->attempt(Call::kRemove, path, [&] {
    machine->world.storage.remove(path);
    return errno_of(unix_vfs->xDelete(unix_vfs, path, 0));
  });
  if (failure != 0) return SQLITE_IOERR_DELETE;
  if (syncs_folder != 0 && sync_folder_of(*machine, path) != 0) return SQLITE_IOERR_DIR_FSYNC;
  return SQLITE_OK;
}

}  // namespace

void register_sqlite_vfs() {
  static sqlite3_vfs vfs;
  if (unix_vfs != nullptr) return;
  unix_vfs = sqlite3_vfs_find("unix");
  vfs = *unix_vfs;
  vfs.zName = "simulation";
  vfs.szOsFile += sizeof(File);
  vfs.xOpen = open_file;
  vfs.xDelete = delete_file;
  sqlite3_vfs_register(&vfs, /*makeDflt=*/1);
}

}  // namespace skippr::simulation

#include "io/sqlite_memory.h"

#include <limits>
#include <memory>
#include <utility>

#include <fmt/format.h>

// The header declares the session extension only on request.
#define SQLITE_ENABLE_SESSION
#include <sqlite3.h>

#include "base/error.h"

namespace skippr::sqlite {
namespace {

/// Frees what SQLite has allocated.
using Allocation = std::unique_ptr<void, decltype(&sqlite3_free)>;

void require(int code, std::string_view action) {
  if (code == SQLITE_OK) return;
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  throw Error(ErrorKind::kCorruptState, fmt::format("cannot {}: {}", action, sqlite3_errstr(code)));
}

std::string take(void* bytes, std::int64_t size) {
  const Allocation owned(bytes, sqlite3_free);
  return size == 0 ? "" : std::string(static_cast<const char*>(bytes), size);
}

int size_of(std::string_view changes) {
  require(std::in_range<int>(changes.size()) ? SQLITE_OK : SQLITE_TOOBIG, "handle so many changes");
  return static_cast<int>(changes.size());
}

void* bytes_of(std::string_view changes) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): SQLite only reads them.
  return const_cast<char*>(changes.data());
}

}  // namespace

MemoryDatabase::MemoryDatabase(std::string_view image) : Database(":memory:", Open::kCreate) {
  if (!image.empty()) {
    auto* copy = static_cast<char*>(sqlite3_malloc64(image.size()));
    if (copy == nullptr) throw std::bad_alloc();
    image.copy(copy, image.size());
    require(sqlite3_deserialize(handle_.get(), "main", reinterpret_cast<unsigned char*>(copy),
                                std::ssize(image), std::ssize(image),
                                SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE),
            "load a database");
    sqlite3_int64 limit = std::numeric_limits<int>::max();
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_SIZE_LIMIT, &limit);
  }
  execute_script("PRAGMA temp_store = MEMORY");
}

std::string MemoryDatabase::image() {
  execute_script("VACUUM");
  sqlite3_int64 size = 0;
  void* bytes = sqlite3_serialize(handle_.get(), "main", &size, 0);
  if (bytes == nullptr) throw std::bad_alloc();
  return take(bytes, size);
}

std::string MemoryDatabase::record(const std::function<void()>& write) {
  constexpr std::string_view kAction = "record changes";
  sqlite3_session* created = nullptr;
  require(sqlite3session_create(handle_.get(), "main", &created), kAction);
  const std::unique_ptr<sqlite3_session, decltype(&sqlite3session_delete)> session(
      created, sqlite3session_delete);
  // A table with no primary key would otherwise be passed over.
  int by_rowid = 1;
  require(sqlite3session_object_config(created, SQLITE_SESSION_OBJCONFIG_ROWID, &by_rowid),
          kAction);
  require(sqlite3session_attach(created, nullptr), kAction);
  write();
  int size = 0;
  void* changes = nullptr;
  require(sqlite3session_changeset(created, &size, &changes), kAction);
  return take(changes, size);
}

void MemoryDatabase::apply(std::string_view changes) {
  const auto on_conflict = [](void*, int, sqlite3_changeset_iter*) {
    return SQLITE_CHANGESET_ABORT;
  };
  require(sqlite3changeset_apply(handle_.get(), size_of(changes), bytes_of(changes), nullptr,
                                 on_conflict, nullptr),
          "apply changes");
}

std::string join_changes(std::string_view first, std::string_view second) {
  int size = 0;
  void* joined = nullptr;
  require(sqlite3changeset_concat(size_of(first), bytes_of(first), size_of(second),
                                  bytes_of(second), &size, &joined),
          "join changes");
  return take(joined, size);
}

}  // namespace skippr::sqlite

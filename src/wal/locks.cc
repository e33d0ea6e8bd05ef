#include "wal/locks.h"

#include <array>
#include <cerrno>
#include <chrono>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/sleep.h"
#include "base/stop.h"
#include "base/time.h"
#include "io/disk.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;
using std::chrono_literals::operator""ms;

constexpr auto kLeasePoll = 20ms;

/// A `length` of 0 has no end.
struct flock range(int type, std::int64_t start, std::int64_t length) {
  return {
      .l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

bool try_lock(const Descriptor& fd, struct flock lock, const fs::path& file) {
  if (::fcntl(fd.get(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_system_error("lock", file.native());
  return false;
}

bool is_locked(const fs::path& file, std::int64_t byte) {
  const Descriptor fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd && errno == ENOENT) return false;
  struct flock probe = range(F_WRLCK, byte, 1);
  if (!fd || ::fcntl(fd.get(), F_OFD_GETLK, &probe) != 0) throw_system_error("lock", file.native());
  return probe.l_type != F_UNLCK;
}

Descriptor open_or_create(const fs::path& file, int access) {
  Descriptor fd(::open(file.c_str(), access | O_CREAT | O_CLOEXEC, 0666));
  if (!fd) throw_system_error("open", file.native());
  return fd;
}

}  // namespace

std::string describe_this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("process {} on {}, since {}Z", ::getpid(), host.data(),
                     format_timestamp(now_millis() / 1000, 1));
}

Error already_running(const std::string& holder) {
  return {ErrorKind::kConflict, fmt::format("the pipeline is already running in {}", holder),
          "Wait for that run to end, or stop it."};
}

Lease::Lease(const fs::path& file, const std::stop_token& stop)
    : fd_(open_or_create(file, O_RDWR)) {
  const auto deadline = std::chrono::steady_clock::now() + kLeaseWait;
  while (!try_lock(fd_, range(F_WRLCK, 0, 0), file)) {
    throw_if_stopped(stop);
    if (std::chrono::steady_clock::now() > deadline) {
      throw already_running(holder(file).value_or("another process"));
    }
    sleep_unless_stopped(kLeasePoll, stop);
  }
  const std::string self = describe_this_process();
  if (::ftruncate(fd_.get(), 0) != 0 || ::write(fd_.get(), self.data(), self.size()) < 0) {
    throw_system_error("write", file.native());
  }
}

bool Lease::is_at(const fs::path& file) const {
  struct stat held{};
  struct stat named{};
  return ::fstat(fd_.get(), &held) == 0 && ::stat(file.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

std::optional<std::string> Lease::holder(const fs::path& file) {
  return is_locked(file, 0) ? read_file(file) : std::nullopt;
}

// Byte N of the file stands for commit N. The writer only tests for locks, and never takes one.
Pin::Pin(const fs::path& file) : fd_(open_or_create(file, O_RDONLY)) {
  if (!try_lock(fd_, range(F_RDLCK, 0, 0), file)) throw_system_error("lock", file.native());
}

void Pin::release_through(std::int64_t commit) {
  try_lock(fd_, range(F_UNLCK, 0, commit + 1), "a pin");
}

bool Pin::is_held(const fs::path& file, std::int64_t commit) { return is_locked(file, commit); }

}  // namespace skippr

#include "sources/file/writers.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <span>

#include <fmt/format.h>
#include <glob.h>

#include "base/error.h"
#include "base/sleep.h"
#include "base/stop.h"
#include "base/time.h"
#include "store/object_store.h"

namespace skippr {
namespace {

using std::chrono::microseconds;

// How long a file must have been left alone. A single sync waits for that, and a continuous one
// looks again. A writer that buffers its output can pause in mid-record for much longer, but it
// keeps the file open.
constexpr microseconds kQuiet = std::chrono::seconds(1);
constexpr microseconds kQuietIfWatched = std::chrono::seconds(30);
constexpr microseconds kQuietIfOpen = std::chrono::hours(1);

/// A copy may have been given any modification time, even a future one.
microseconds age_of(const struct stat& status) {
  const auto micros = [](const timespec& time) {
    return (time.tv_sec * kMicrosPerSecond) + (time.tv_nsec / 1000);
  };
  const std::int64_t written = std::min(micros(status.st_mtim), micros(status.st_ctim));
  return microseconds(std::max<std::int64_t>(0, now_micros() - written));
}

std::set<FileIdentity> files_open_for_writing() {
  std::set<FileIdentity> files;
  glob_t links{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of `~` is unsafe.
  ::glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, nullptr, &links);
  for (const char* link : std::span(links.gl_pathv, links.gl_pathc)) {
    // A link's own permissions say how its file was opened.
    struct stat status{};
    if (::lstat(link, &status) == 0 && (status.st_mode & S_IWUSR) != 0 &&
        ::stat(link, &status) == 0) {
      files.emplace(status.st_dev, status.st_ino);
    }
  }
  ::globfree(&links);
  return files;
}

}  // namespace

std::optional<struct stat> inspect(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) throw_system_error("read", path);
  return std::nullopt;
}

std::string describe_last_write(const struct stat& status) {
  return fmt::format("{} {}.{:09} {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

bool Writers::have_open(const SourceFile& file) {
  const auto status = inspect(local_path(file.uri));
  if (!status || age_of(*status) >= kQuietIfOpen) return false;
  const std::scoped_lock lock(mutex_);
  if (!open_files_) open_files_ = files_open_for_writing();
  return open_files_->contains({status->st_dev, status->st_ino});
}

void Writers::forget() {
  const std::scoped_lock lock(mutex_);
  open_files_.reset();
}

bool Writers::may_add_to(const SourceFile& file, const std::stop_token& stop) {
  const std::string path = local_path(file.uri);
  const auto before = inspect(path);
  if (!before || before->st_size != file.size) return true;
  const microseconds age = age_of(*before);
  if (file.is_watched && age < kQuietIfWatched) return true;
  if (age < kQuiet) {
    sleep_unless_stopped(kQuiet - age, stop);
    throw_if_stopped(stop);
    const auto after = inspect(path);
    if (!after || describe_last_write(*after) != describe_last_write(*before)) return true;
  }
  return have_open(file);
}

}  // namespace skippr

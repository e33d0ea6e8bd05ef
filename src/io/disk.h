#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace skippr {

/// A new file being written from start to end. Destroying it unfinished leaves a partial file.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  virtual void append(std::string_view bytes) = 0;

  /// Makes the content durable and closes the file. Its name is not durable until its folder is
  /// synced.
  virtual void finish() = 0;
};

/// Every durable write to a local file goes through here, so that tests can make it fail.
/// Implementations are thread-safe and throw Error.
class Disk {
 public:
  virtual ~Disk() = default;

  /// Fails if the file exists.
  virtual std::unique_ptr<FileWriter> create(const std::filesystem::path& file) = 0;

  /// Creates the folder and any missing parents, durably.
  virtual void create_folders(const std::filesystem::path& folder) = 0;

  /// Makes the folder's creations, renames and removals so far durable.
  virtual void sync_folder(const std::filesystem::path& folder) = 0;

  /// Atomically replaces `to`.
  virtual void rename(const std::filesystem::path& from, const std::filesystem::path& to) = 0;

  /// Makes a hard link, or returns false where there cannot be one (another file system).
  virtual bool link(const std::filesystem::path& from, const std::filesystem::path& to) = 0;

  /// A missing file is no error.
  virtual void remove(const std::filesystem::path& file) = 0;
};

/// The real disk. It has no state.
Disk& local_disk();

/// A hidden, unused name beside `file`, for content that is to be renamed over it.
std::filesystem::path temporary_sibling(const std::filesystem::path& file);

/// Durably creates or replaces `file`. A reader sees the old content or the new, never a mix.
void write_atomically(Disk& disk, const std::filesystem::path& file, std::string_view content);

/// Throws where it cannot tell.
bool is_present(const std::filesystem::path& path);

/// The whole file, or nothing if it does not exist.
std::optional<std::string> read_file(const std::filesystem::path& file);

}  // namespace skippr

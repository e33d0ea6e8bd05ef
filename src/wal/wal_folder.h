#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "wal/journal.h"

namespace skippr {

/// Where one pipeline's state lies, and what anyone may do with it without holding the lease.
class WalFolder {
 public:
  explicit WalFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path journal_file() const { return root_ / "journal.db"; }
  std::filesystem::path lease_file() const { return root_ / "lease"; }
  std::filesystem::path pins_file() const { return root_ / "pins"; }
  std::filesystem::path disabled_file() const { return root_ / "disabled"; }
  std::filesystem::path segments() const { return root_ / "segments"; }
  std::filesystem::path path_of(const Segment& segment) const { return segments() / segment.file; }

  /// Null if the pipeline has never run. Segments without a journal are kCorruptState.
  std::unique_ptr<Journal> open_journal() const;

  /// Whether DISABLE PIPELINE is in force. One system call, so a running sync can poll it.
  bool is_disabled() const;

  /// Throws kCorruptState unless the segment's file is what was committed.
  void verify(const Segment& segment) const;

 private:
  std::filesystem::path root_;
};

}  // namespace skippr

#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/disk.h"
#include "wal/journal.h"

namespace arrow::io {
class RandomAccessFile;
}

namespace skippr {

class JournalStore;
class ParquetReader;
class SegmentStore;

/// Where one pipeline's state lies, and what anyone may do with it without holding the lease.
/// Copies share their stores.
class WalFolder {
 public:
  /// All of it in `root`. `disk` must outlive it.
  explicit WalFolder(const std::filesystem::path& root, Disk& disk = local_disk());

  WalFolder(std::filesystem::path root, std::shared_ptr<SegmentStore> segments,
            std::shared_ptr<JournalStore> journal);

  /// Always on this host. Where the journal is shared, it holds nothing that must be kept, except
  /// for any segments.
  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path pins_file() const { return root_ / "pins"; }

  SegmentStore& segments() const { return *segments_; }
  JournalStore& journal_store() const { return *journal_; }

  /// As in JournalStore.
  bool is_shared() const;

  /// False on a host that has only ever read a shared journal. No writer looks for pins there.
  bool takes_pins() const { return is_present(root_); }

  /// False if the pipeline has never run. Throws if it has, and the journal is not here.
  bool has_journal() const;

  /// Null unless has_journal().
  std::unique_ptr<Journal> open_journal() const;

  /// Empty unless has_journal().
  WalState read_state() const;

  /// Whether DISABLE PIPELINE is in force. It takes one system call, or one request.
  bool is_disabled() const;
  void set_disabled(bool disabled) const;

  /// The segment's file, as people know it.
  std::string name_of(const Segment& segment) const;

  // These throw kCorruptState if the file is missing.
  std::shared_ptr<arrow::io::RandomAccessFile> open(const Segment& segment) const;
  ParquetReader read(const Segment& segment) const;

  /// Throws kCorruptState unless the segment's file is what was committed.
  void verify(const Segment& segment) const;

 private:
  std::filesystem::path root_;
  std::shared_ptr<SegmentStore> segments_;
  std::shared_ptr<JournalStore> journal_;
};

}  // namespace skippr

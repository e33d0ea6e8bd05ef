#include "wal/wal_folder.h"

#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "base/text.h"
#include "io/arrow_status.h"
#include "parquet/reader.h"
#include "wal/local_journal_store.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDisabledFile = "disabled";

Error damaged(const std::string& name, const Segment& segment, std::string_view fault) {
  return {
      ErrorKind::kCorruptState,
      fmt::format("the WAL segment {} ({} of {}) {}", name, counted(segment.rows, "row"),
                  segment.table, fault),
      "Restore that file from a backup: it is never skipped, so later rows wait behind it. Failing "
      "that, `skipprd sync --full-refresh` loads the table again if its source and sink allow, and "
      "`RESET PIPELINE <name> FORCE` gives up all undelivered rows."};
}

}  // namespace

WalFolder::WalFolder(const fs::path& root, Disk& disk)
    : WalFolder(root, make_disk_segment_store({root, root.parent_path()}, disk),
                make_local_journal_store(root, disk)) {}

WalFolder::WalFolder(fs::path root, std::shared_ptr<SegmentStore> segments,
                     std::shared_ptr<JournalStore> journal)
    : root_(std::move(root)), segments_(std::move(segments)), journal_(std::move(journal)) {}

bool WalFolder::is_shared() const { return journal_->is_shared(); }

bool WalFolder::has_journal() const {
  if (journal_->has_journal()) return true;
  if (const WalFolder local(root_); is_shared() && local.journal_store().has_journal()) {
    throw Error(ErrorKind::kConfig,
                fmt::format("the pipeline's journal is {}, and the config asks for {}",
                            local.journal_store().location(), journal_->location()),
                "State does not move with the config. Change that back; or deliver all rows, move "
                "the local folder away, and start afresh with `skipprd sync --full-refresh`.");
  }
  if (segments_->list().empty()) return false;
  // A writer that is starting makes the journal before any segment.
  if (journal_->has_journal()) return true;
  throw Error(ErrorKind::kCorruptState,
              fmt::format("{} has WAL segments, but there is no {}", segments_->location(),
                          journal_->location()),
              "Restore the journal from a backup, or the config's `store` if that has changed. The "
              "segments are Parquet files that may hold the only copy of their rows; move them "
              "away to start afresh.");
}

std::unique_ptr<Journal> WalFolder::open_journal() const {
  return has_journal() ? journal_->open() : nullptr;
}

WalState WalFolder::read_state() const {
  const auto journal = open_journal();
  return journal ? journal->state() : WalState();
}

bool WalFolder::is_disabled() const { return journal_->read(kDisabledFile).has_value(); }

void WalFolder::set_disabled(bool disabled) const {
  disabled ? journal_->write(kDisabledFile, "") : journal_->remove(kDisabledFile);
}

std::string WalFolder::name_of(const Segment& segment) const {
  return segments_->name_of(segment.file);
}

std::shared_ptr<arrow::io::RandomAccessFile> WalFolder::open(const Segment& segment) const {
  if (auto file = segments_->find(segment.file)) return file;
  throw damaged(name_of(segment), segment, "is missing");
}

ParquetReader WalFolder::read(const Segment& segment) const {
  return {open(segment), name_of(segment)};
}

void WalFolder::verify(const Segment& segment) const {
  // A block from a disk should fit the processor's cache, and one from a bucket be worth a request.
  const std::int64_t block_bytes = segments_->bucket() ? 8 << 20 : 256 << 10;
  const auto file = open(segment);
  const std::string action = "read " + name_of(segment);
  Checksum checksum;
  while (true) {
    const auto block = check(file->Read(block_bytes), action);
    if (block->size() == 0) break;
    checksum.update(std::string_view(*block));
  }
  if (checksum.digest() != segment.checksum) {
    throw damaged(name_of(segment), segment, "fails its checksum");
  }
}

}  // namespace skippr

#include "wal/local_journal_store.h"

#include <utility>

#include "wal/locks.h"
#include "wal/sqlite_journal.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kJournalFile = "journal.db";
constexpr const char* kLeaseFile = "lease";

class LocalTenure final : public Tenure {
 public:
  LocalTenure(const fs::path& folder, Disk& disk, const std::stop_token& stop)
      : folder_(folder), lease_(folder / kLeaseFile, stop) {
    const fs::path file = folder / kJournalFile;
    if (!is_present(file)) {
      // A run that failed to sync the new folder has still put its record there.
      disk.sync_folder(folder.parent_path());
      create_sqlite_journal(file, disk);
    }
    journal_ = open_sqlite_journal(file);
    journal_->take_over();
    // SQLite syncs the name of its log, but ignores a failure to.
    disk.sync_folder(folder);
  }

  Journal& journal() override { return *journal_; }

  void fence() override {
    if (!lease_.is_at(folder_ / kLeaseFile)) throw superseded(folder_ / kLeaseFile);
  }

 private:
  fs::path folder_;
  Lease lease_;
  std::unique_ptr<Journal> journal_;
};

class LocalJournalStore final : public JournalStore {
 public:
  LocalJournalStore(fs::path folder, Disk& disk) : folder_(std::move(folder)), disk_(disk) {}

  std::string location() const override { return folder_ / kJournalFile; }
  bool is_shared() const override { return false; }
  bool has_journal() override { return is_present(location()); }
  std::unique_ptr<Journal> open() override { return open_sqlite_journal(location()); }
  void verify() override { verify_sqlite_journal(location()); }

  std::unique_ptr<Tenure> take_over(const std::stop_token& stop) override {
    return std::make_unique<LocalTenure>(folder_, disk_, stop);
  }

  std::optional<std::string> lease_holder() override { return Lease::holder(folder_ / kLeaseFile); }

  std::optional<std::string> read(const std::string& name) override {
    return read_file(folder_ / name);
  }

  void write(const std::string& name, std::string_view content) override {
    disk_.create_folders(folder_);
    write_atomically(disk_, folder_ / name, content);
  }

  void remove(const std::string& name) override {
    if (!is_present(folder_ / name)) return;
    disk_.remove(folder_ / name);
    disk_.sync_folder(folder_);
  }

 private:
  fs::path folder_;
  Disk& disk_;
};

}  // namespace

std::shared_ptr<JournalStore> make_local_journal_store(fs::path folder, Disk& disk) {
  return std::make_shared<LocalJournalStore>(std::move(folder), disk);
}

}  // namespace skippr

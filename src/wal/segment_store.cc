#include "wal/segment_store.h"

#include <utility>

#include "base/error.h"
#include "io/private_files.h"
#include "store/open_store.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

/// Each open segment holds up to one part.
constexpr std::int64_t kPartBytes = 8 << 20;

/// Writes in place and syncs the folder once for a commit, where an ObjectStore would rename and
/// sync for each file.
class DiskSegmentStore final : public SegmentStore {
 public:
  DiskSegmentStore(LocalState state, Disk& disk)
      : state_(std::move(state)), folder_(state_.root / "segments"), disk_(disk) {}

  std::string location() const override { return folder_; }
  void sync() override { disk_.sync_folder(folder_); }
  void remove(const std::string& file) override { disk_.remove(folder_ / file); }

  void prepare() override {
    disk_.create_folders(folder_);
    restrict_access(state_.root, state_.data_dir);
  }

  std::unique_ptr<FileWriter> create(const std::string& file) override {
    return disk_.create(folder_ / file);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& file) override {
    return is_present(folder_ / file) ? open_local_file(folder_ / file) : nullptr;
  }

  std::vector<std::string> list() override {
    std::vector<std::string> files;
    if (!is_present(folder_)) return files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path().extension() == ".parquet") files.push_back(entry.path().filename());
    }
    return files;
  }

  void copy_to(const std::string& file, ObjectStore& target, const std::string& uri) override {
    target.adopt(folder_ / file, uri);
  }

 private:
  LocalState state_;
  fs::path folder_;
  Disk& disk_;
};

class BucketSegmentStore final : public SegmentStore {
 public:
  BucketSegmentStore(std::string folder, LocalState state, std::int64_t memory_budget,
                     std::stop_token stop)
      : folder_(std::move(folder)),
        state_(std::move(state)),
        store_(open_store(folder_,
                          {.uploads = {.part_bytes = kPartBytes, .bytes_in_flight = memory_budget},
                           .stop = std::move(stop)})) {}

  std::string location() const override { return folder_; }
  std::shared_ptr<ObjectStore> bucket() const override { return store_; }
  void remove(const std::string& file) override { store_->remove(name_of(file)); }

  /// Spills and the records of runs stay on this host.
  void prepare() override {
    local_disk().create_folders(state_.root);
    restrict_access(state_.root, state_.data_dir);
  }

  std::unique_ptr<FileWriter> create(const std::string& file) override {
    return store_->create(name_of(file));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& file) override {
    return store_->find(name_of(file));
  }

  std::vector<std::string> list() override {
    std::vector<std::string> files;
    for (const StoredObject& object : store_->list(folder_)) {
      std::string file = object.uri.substr(folder_.size() + 1);
      if (file.ends_with(".parquet") && !file.contains('/')) files.push_back(std::move(file));
    }
    return files;
  }

  void copy_to(const std::string& file, ObjectStore& target, const std::string& uri) override {
    target.copy(*store_, name_of(file), uri);
  }

 private:
  std::string folder_;
  LocalState state_;
  std::shared_ptr<ObjectStore> store_;
};

}  // namespace

void SegmentStore::discard(const std::string& file) try { remove(file); } catch (const Error&) {
  // A later writer finds it, and any error under way matters more.
}

std::shared_ptr<SegmentStore> make_disk_segment_store(LocalState state, Disk& disk) {
  return std::make_shared<DiskSegmentStore>(std::move(state), disk);
}

std::shared_ptr<SegmentStore> make_bucket_segment_store(std::string folder, LocalState state,
                                                        std::int64_t memory_budget,
                                                        std::stop_token stop) {
  return std::make_shared<BucketSegmentStore>(std::move(folder), std::move(state), memory_budget,
                                              std::move(stop));
}

}  // namespace skippr

#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "store/object_store.h"

namespace skippr {

/// The folder of one pipeline's segments, on a disk or in a bucket. Thread-safe.
class SegmentStore {
 public:
  virtual ~SegmentStore() = default;

  /// As people know it: a path, or a URI.
  virtual std::string location() const = 0;
  std::string name_of(const std::string& file) const { return location() + '/' + file; }

  /// Null for a disk.
  virtual std::shared_ptr<ObjectStore> bucket() const { return nullptr; }

  /// Comes before any write.
  virtual void prepare() {}

  /// The file is durable once it is finished and sync() has returned.
  virtual std::unique_ptr<FileWriter> create(const std::string& file) = 0;
  virtual void sync() {}

  /// Null if it is missing.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& file) = 0;

  /// Its Parquet files, whether or not a commit names them.
  virtual std::vector<std::string> list() = 0;

  /// Puts the file at `uri` as well, by the cheapest means at hand.
  virtual void copy_to(const std::string& file, ObjectStore& target, const std::string& uri) = 0;

  virtual void remove(const std::string& file) = 0;

  /// Removes a file that nothing refers to, if it can.
  void discard(const std::string& file);
};

/// A pipeline's folder on this host, which SegmentStore::prepare() creates and keeps private.
struct LocalState {
  std::filesystem::path root;
  /// Those who share this folder, which holds `root`, are not shut out.
  std::filesystem::path data_dir;
};

/// For the folder `segments` in `state.root`. `disk` must outlive it.
std::shared_ptr<SegmentStore> make_disk_segment_store(LocalState state, Disk& disk);

/// `folder` is a URI for open_store(). Uploads in flight take about `memory_budget` bytes at most.
std::shared_ptr<SegmentStore> make_bucket_segment_store(std::string folder, LocalState state,
                                                        std::int64_t memory_budget,
                                                        std::stop_token stop);

}  // namespace skippr

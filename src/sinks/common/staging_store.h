#pragma once

#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "connector/remote/remote_encoder.h"
#include "store/object_store.h"

namespace skippr {

/// Stands in for a sink's store on a machine that has only the WAL. It can do nothing but write.
class StagingStore final : public ObjectStore {
 public:
  /// Its files are described and named like `model`. `segments` must outlive it.
  StagingStore(SegmentStore& segments, Segment model)
      : segments_(segments), model_(std::move(model)) {}

  std::unique_ptr<FileWriter> create(const std::string& uri) override;
  void remove(const std::string& uri) override;

  /// The finished files, once no writer is left.
  StagedFiles files() && { return std::move(files_); }

 private:
  class Writer;

  [[noreturn]] static void refuse() { throw std::logic_error("a worker cannot reach the sink"); }

  std::optional<std::string> get(const std::string& /*uri*/) override { refuse(); }
  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& /*uri*/) override {
    refuse();
  }
  void put(const std::string& /*uri*/, std::string_view /*content*/) override { refuse(); }
  void adopt(const std::filesystem::path& /*file*/, const std::string& /*uri*/) override {
    refuse();
  }
  std::vector<StoredObject> list(const std::string& /*folder*/) override { refuse(); }
  void probe(const std::string& /*folder*/) override { refuse(); }

  SegmentStore& segments_;
  Segment model_;
  std::mutex mutex_;
  StagedFiles files_;
};

}  // namespace skippr

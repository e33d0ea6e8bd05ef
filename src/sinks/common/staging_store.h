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

  std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string&) override { refuse(); }
  std::optional<VersionedContent> get_versioned(const std::string&, std::int64_t) override {
    refuse();
  }
  std::string read(const StoredObject&, std::int64_t, std::int64_t) override { refuse(); }
  std::optional<std::string> put_if(const std::string&, std::string_view,
                                    const std::string&) override {
    refuse();
  }
  std::vector<StoredObject> list_prefix(const std::string&, ListDepth) override { refuse(); }
  void adopt(const std::filesystem::path&, const std::string&) override { refuse(); }
  void probe(const std::string&) override { refuse(); }

  SegmentStore& segments_;
  Segment model_;
  std::mutex mutex_;
  StagedFiles files_;
};

}  // namespace skippr

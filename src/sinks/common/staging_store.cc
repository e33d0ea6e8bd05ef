#include "sinks/common/staging_store.h"

#include "base/checksum.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"

namespace skippr {

class StagingStore::Writer final : public FileWriter {
 public:
  Writer(StagingStore& store, std::string uri)
      : store_(store),
        uri_(std::move(uri)),
        staged_{.file = successor_name(store.model_.file), .table = store.model_.table},
        output_(store.segments_.create(staged_.file)) {}

  void append(std::string_view bytes) override {
    output_->append(bytes);
    checksum_.update(bytes);
    staged_.bytes += std::ssize(bytes);
  }

  void finish() override {
    output_->finish();
    staged_.checksum = checksum_.digest();
    const std::scoped_lock lock(store_.mutex_);
    store_.files_[uri_] = staged_;
  }

 private:
  StagingStore& store_;
  std::string uri_;
  Segment staged_;
  std::unique_ptr<FileWriter> output_;
  Checksum checksum_;
};

std::unique_ptr<FileWriter> StagingStore::create(const std::string& uri) {
  return std::make_unique<Writer>(*this, uri);
}

void StagingStore::remove(const std::string& uri) {
  const std::scoped_lock lock(mutex_);
  if (const auto staged = files_.extract(uri)) segments_.remove(staged.mapped().file);
}

}  // namespace skippr

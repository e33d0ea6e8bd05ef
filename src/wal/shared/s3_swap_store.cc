#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "store/s3/place.h"
#include "wal/shared/swap_store.h"

namespace skippr {
namespace {

class S3SwapStore final : public SwapStore {
 public:
  S3SwapStore(std::string bucket, std::string prefix, std::stop_token stop)
      : bucket_name_(std::move(bucket)), prefix_(std::move(prefix)), stop_(std::move(stop)) {}

  std::string name_of(const std::string& name) const override {
    return fmt::format("s3://{}/{}{}", bucket_name_, prefix_, name);
  }

  std::size_t max_bytes() const override { return kMaxBytes; }

  std::optional<Value> read(const std::string& name) override {
    const aws::S3Place place = locate(name);
    auto found = place.attempt("read", [&] { return place.bucket->open(place.key, kMaxBytes); });
    if (!found) return std::nullopt;
    return Value{std::move(found->bytes), std::move(found->object.etag)};
  }

  void put(const std::string& name, std::string_view content) override {
    const aws::S3Place place = locate(name);
    place.attempt("write", [&] { place.bucket->put(place.key, content); });
  }

  void remove(const std::string& name) override {
    const aws::S3Place place = locate(name);
    place.attempt("remove", [&] { place.bucket->remove(place.key); });
  }

 private:
  static constexpr std::int64_t kMaxBytes = 8 << 20;

  std::optional<std::string> try_to_swap(const std::string& name, std::string_view content,
                                         const std::string& version) override {
    const aws::S3Place place = locate(name);
    return place.attempt("write",
                         [&] { return place.bucket->put_if(place.key, content, version); });
  }

  aws::S3Place locate(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    if (!bucket_) bucket_ = std::make_shared<aws::S3Bucket>(aws::S3Address{bucket_name_}, stop_);
    return {name_of(name), bucket_, prefix_ + name};
  }

  std::string bucket_name_;
  std::string prefix_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::shared_ptr<aws::S3Bucket> bucket_;
};

}  // namespace

SwapStoreMaker s3_swap_store(std::string bucket, std::string prefix) {
  return [bucket = std::move(bucket), prefix = std::move(prefix)](std::stop_token stop) {
    return std::make_unique<S3SwapStore>(bucket, prefix, std::move(stop));
  };
}

}  // namespace skippr

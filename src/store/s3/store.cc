#include "store/s3/store.h"

#include <map>
#include <mutex>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "io/arrow_status.h"
#include "store/s3/file.h"
#include "store/s3/place.h"
#include "store/s3/uploader.h"

namespace skippr::aws {
namespace {

std::string as_prefix(const std::string& folder) {
  return folder.empty() || folder.ends_with('/') ? folder : folder + '/';
}

class Store final : public S3Store {
 public:
  Store(S3Endpoint endpoint, const UploadLimits& limits, std::stop_token stop)
      : endpoint_(std::move(endpoint)), stop_(std::move(stop)), uploader_(limits) {}

  std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& uri) override {
    return open_s3_file(locate(uri));
  }

  std::optional<std::string> get(const std::string& uri) override {
    const auto file = find(uri);
    if (!file) return std::nullopt;
    const std::string action = "read " + uri;
    return check(file->Read(check(file->GetSize(), action)), action)->ToString();
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& uri) override {
    if (auto file = find(uri)) return file;
    throw Error(ErrorKind::kRetryable, fmt::format("cannot open {}: there is no such object", uri));
  }

  void put(const std::string& uri, std::string_view content) override {
    const auto writer = create(uri);
    writer->append(content);
    writer->finish();
  }

  std::unique_ptr<FileWriter> create(const std::string& uri) override {
    return uploader_.create(locate(uri));
  }

  void adopt(const std::filesystem::path& file, const std::string& uri) override {
    copy_contents(*open_local_file(file), file, *create(uri));
  }

  void copy(ObjectStore& from, const std::string& from_uri, const std::string& uri) override {
    if (auto* other = dynamic_cast<Store*>(&from)) {
      const S3Place source = other->locate(from_uri);
      const S3Place place = locate(uri);
      if (place.attempt("write", [&] {
            return place.bucket->try_to_copy(*source.bucket, source.key, place.key);
          })) {
        return;
      }
    }
    ObjectStore::copy(from, from_uri, uri);
  }

  std::vector<StoredObject> list(const std::string& folder) override {
    const S3Place place = locate(folder);
    const std::string prefix = as_prefix(place.key);
    std::vector<StoredObject> objects;
    for (const S3Object& object : place.bucket->list(prefix, S3Bucket::Depth::kAll)) {
      if (object.key.ends_with('/')) continue;  // A console's stand-in for a folder.
      objects.emplace_back(as_prefix(folder) + object.key.substr(prefix.size()), object.size,
                           object.modified_ms);
    }
    return objects;
  }

  void probe(const std::string& folder) override {
    const S3Place place = locate(folder);
    place.bucket->probe(as_prefix(place.key));
  }

  void remove(const std::string& uri) override {
    const S3Place place = locate(uri);
    place.attempt("remove", [&] { place.bucket->remove(place.key); });
  }

  S3Endpoint endpoint(const std::string& uri) override {
    const S3Place place = locate(uri);
    return place.bucket->endpoint(as_prefix(place.key));
  }

 private:
  S3Place locate(const std::string& uri) {
    const bool is_s3 = uri.starts_with("s3://") || uri.starts_with("s3a://");
    const std::string path = is_s3 ? uri.substr(uri.find('/') + 2) : "";
    const std::string name = path.substr(0, path.find('/'));
    if (name.empty()) {
      throw Error(ErrorKind::kConfig, fmt::format("'{}' is not an S3 URI", uri),
                  "Write it as in s3://bucket/folder.");
    }
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<S3Bucket>& bucket = buckets_[name];
    if (!bucket) bucket = std::make_shared<S3Bucket>(S3Address{name, endpoint_}, stop_);
    return {uri, bucket, path == name ? "" : path.substr(name.size() + 1)};
  }

  S3Endpoint endpoint_;
  std::stop_token stop_;
  S3Uploader uploader_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<S3Bucket>> buckets_;
};

}  // namespace

std::unique_ptr<S3Store> make_s3_store(S3Endpoint endpoint, UploadLimits limits,
                                       std::stop_token stop) {
  return std::make_unique<Store>(std::move(endpoint), limits, std::move(stop));
}

}  // namespace skippr::aws

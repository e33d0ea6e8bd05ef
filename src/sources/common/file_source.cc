#include "sources/common/file_source.h"

#include <algorithm>
#include <utility>

namespace skippr {
namespace {

StoredObject object_of(const SourceFile& file) {
  return {.uri = file.uri, .bytes = file.size, .version = file.version};
}

class BucketSource final : public FileSource {
 public:
  BucketSource(const Options& options, const ConnectorContext& context, const BucketPrefix& place)
      : FileSource(options, context, place.bucket, place.access),
        prefix_(place.bucket + place.prefix) {
    const std::string folder = place.qualified_folder();
    for (const std::string& own : context.own_remote_folders) {
      if (own == folder) {
        options.reject(place.prefix_option, "the pipeline's sink writes to this very folder",
                       "Give the source and the sink different prefixes.");
      }
      if (own.starts_with(folder)) {
        own_folders_.push_back(as_prefix(prefix_) + own.substr(folder.size()));
      }
    }
  }

 private:
  std::vector<SourceFile> find_files(const std::stop_token& /*stop*/) override {
    std::vector<StoredObject> objects = store().list_prefix(as_prefix(prefix_), ListDepth::kAll);
    if (objects.empty() && !prefix_.ends_with('/')) {
      // Never other folders: while `rides/` is empty, `rides-old/` must not take its place.
      objects = store().list_prefix(prefix_, ListDepth::kThisFolder);
      const auto named = std::ranges::find(objects, prefix_, &StoredObject::uri);
      if (named != objects.end()) objects = {*named};
    }
    std::vector<SourceFile> files;
    for (StoredObject& object : objects) {
      if (object.uri.ends_with('/') || is_own(object.uri)) continue;
      const std::string relative = relative_path(object.uri);
      if (object.uri != prefix_ && !rules().admits(relative)) continue;
      files.emplace_back(object.uri, object.uri, rules().stream_of(relative), object.bytes,
                         std::move(object.version));
    }
    return files;
  }

  std::string relative_path(const std::string& key) const override {
    const std::string folder = as_prefix(prefix_);
    return key.substr(key.starts_with(folder) ? folder.size() : key.rfind('/') + 1);
  }

  bool is_own(const std::string& uri) const {
    return std::ranges::any_of(own_folders_,
                               [&](const std::string& folder) { return uri.starts_with(folder); });
  }

  /// A URI, as are the files' keys.
  std::string prefix_;
  /// Where the pipelines' sinks write, below the prefix.
  std::vector<std::string> own_folders_;
};

}  // namespace

FileSource::FileSource(const Options& options, const ConnectorContext& context, std::string uri,
                       StoreOptions access)
    : rules_(options, context.pipeline),
      uri_(std::move(uri)),
      access_(std::move(access)),
      read_ahead_bytes_(context.read_ahead_bytes) {
  access_.stop = context.stop;
  if (is_local(uri_)) local_store_ = open_store(uri_, access_);
}

std::vector<SourceFile> FileSource::list(const std::stop_token& stop) {
  read_ahead_.reset();
  access_.stop = stop;
  std::vector<SourceFile> files = find_files(stop);
  std::ranges::sort(files, {}, &SourceFile::uri);
  return files;
}

std::string FileSource::stream_of(const std::string& key) const {
  return rules_.stream_of(relative_path(key));
}

void FileSource::will_open(std::span<const SourceFile> files) {
  if (files.empty() || read_ahead() == nullptr) return;
  std::vector<StoredObject> objects(files.size());
  std::ranges::transform(files, objects.begin(), object_of);
  read_ahead()->plan(std::move(objects));
}

void FileSource::will_read(const SourceFile& file, std::int64_t begin, std::int64_t end) {
  if (ReadAhead* ahead = read_ahead()) ahead->plan_range(object_of(file), begin, end);
}

std::shared_ptr<arrow::io::RandomAccessFile> FileSource::open(const SourceFile& file) {
  ReadAhead* ahead = read_ahead();
  return ahead != nullptr ? ahead->open(object_of(file)) : store().open(file.uri);
}

ObjectStore& FileSource::store() { return local_store_ ? *local_store_ : read_ahead()->store(); }

ReadAhead* FileSource::read_ahead() {
  if (local_store_) return nullptr;
  if (!read_ahead_) read_ahead_.emplace(uri_, access_, read_ahead_bytes_);
  return &*read_ahead_;
}

std::string BucketPrefix::qualified_folder() const {
  return qualified_uri(as_prefix(bucket + prefix), access);
}

std::unique_ptr<Source> make_bucket_source(const Options& options, const ConnectorContext& context,
                                           const BucketPrefix& place) {
  return std::make_unique<BucketSource>(options, context, place);
}

}  // namespace skippr

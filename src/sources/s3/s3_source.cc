#include "sources/s3/s3_source.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "connector/options/s3_options.h"
#include "connector/source.h"
#include "sources/common/file_rules.h"
#include "sources/s3/read_ahead.h"

namespace skippr {
namespace {

using Depth = aws::S3Bucket::Depth;

class S3Source final : public Source {
 public:
  S3Source(const Options& options, const ConnectorContext& context)
      : address_{read_bucket(options, "s3_bucket"), read_endpoint(options),
                 options.boolean("anonymous")},
        root_("s3://" + address_.bucket + '/'),
        prefix_(read_prefix(options)),
        budget_(context.read_ahead_bytes),
        stop_(context.stop),
        rules_(options, context.pipeline) {
    const std::string bucket = s3_path(address_.endpoint, address_.bucket, "");
    const std::string folder = bucket + folder_of_prefix();
    for (const std::string& own : context.own_remote_folders) {
      if (own == folder) {
        options.reject("s3_prefix", "the pipeline's sink writes to this very folder",
                       "Give the source and the sink different prefixes.");
      }
      if (own.starts_with(folder)) own_folders_.push_back(own.substr(bucket.size()));
    }
  }

  const FileRules& rules() const override { return rules_; }

  std::vector<SourceFile> list(const std::stop_token& stop) override {
    aws::S3Bucket& bucket = reader_.emplace(address_, budget_, stop).bucket();
    std::string folder = folder_of_prefix();
    std::vector<aws::S3Object> objects = bucket.list(folder, Depth::kAll);
    if (objects.empty() && folder != prefix_) {
      // Never other folders: while `rides/` is empty, `rides-old/` must not take its place.
      objects = bucket.list(prefix_, Depth::kThisFolder);
      folder = prefix_.substr(0, prefix_.rfind('/') + 1);
      const auto named = std::ranges::find(objects, prefix_, &aws::S3Object::key);
      if (named != objects.end()) objects = {*named};
    }
    std::vector<SourceFile> files;
    for (aws::S3Object& object : objects) {
      if (object.key.ends_with('/') || !object.key.starts_with(folder)) continue;
      if (is_own(object.key)) continue;
      const std::string relative = object.key.substr(folder.size());
      if (object.key != prefix_ && !rules_.admits(relative)) continue;
      const std::string uri = root_ + object.key;
      files.emplace_back(uri, uri, rules_.stream_of(relative), object.size, std::move(object.etag));
    }
    std::ranges::sort(files, {}, &SourceFile::uri);
    return files;
  }

  std::string stream_of(const std::string& key) const override {
    const std::string folder = root_ + folder_of_prefix();
    return rules_.stream_of(
        key.substr(key.starts_with(folder) ? folder.size() : key.rfind('/') + 1));
  }

  void will_open(std::span<const SourceFile> files) override {
    if (files.empty()) return;
    std::vector<aws::S3Object> objects;
    objects.reserve(files.size());
    for (const SourceFile& file : files) objects.push_back(object_of(file));
    reader().plan(std::move(objects));
  }

  void will_read(const SourceFile& file, std::int64_t begin, std::int64_t end) override {
    reader().plan_range(object_of(file), begin, end);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& file) override {
    return reader().open(object_of(file));
  }

 private:
  ReadAhead& reader() { return reader_ ? *reader_ : reader_.emplace(address_, budget_, stop_); }

  std::string folder_of_prefix() const {
    return prefix_.empty() || prefix_.ends_with('/') ? prefix_ : prefix_ + '/';
  }

  bool is_own(const std::string& key) const {
    return std::ranges::any_of(own_folders_,
                               [&](const std::string& folder) { return key.starts_with(folder); });
  }

  aws::S3Object object_of(const SourceFile& file) const {
    return {file.uri.substr(root_.size()), file.size, file.version};
  }

  aws::S3Address address_;
  std::string root_;
  std::string prefix_;
  std::int64_t budget_;
  std::stop_token stop_;
  FileRules rules_;
  /// Where the pipeline's sinks write, below the prefix.
  std::vector<std::string> own_folders_;
  /// Each list() makes it anew.
  std::optional<ReadAhead> reader_;
};

std::unique_ptr<Source> make(const Options& options, const ConnectorContext& context) {
  return std::make_unique<S3Source>(options, context);
}

std::vector<Option> declare_options() {
  return with_file_options({
      {.name = "s3_bucket",
       .help = "The bucket's name.",
       .required = true,
       .env = "DATA_SOURCE_S3_BUCKET"},
      {.name = "s3_prefix",
       .help = "A folder, one object, or the start of objects' names. The whole bucket if unset.",
       .env = "DATA_SOURCE_S3_PREFIX"},
      {.name = "region", .help = "The bucket's region; discovered if unset."},
      {.name = "endpoint_url", .help = "The URL of an S3-compatible store."},
      {.name = "anonymous",
       .type = OptionType::kBoolean,
       .help = "Read a public bucket without credentials.",
       .default_value = "false"},
  });
}

}  // namespace

Connector s3_source() {
  return {.spec = {.plugin = "S3",
                   .role = ConnectorRole::kDataSource,
                   .help = "JSON, CSV and Parquet objects in an S3 bucket, compressed or not.",
                   .options = declare_options()},
          .make_source = make};
}

}  // namespace skippr

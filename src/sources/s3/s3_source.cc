#include "sources/s3/s3_source.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "connector/source.h"
#include "sources/s3/read_ahead.h"

namespace skippr {
namespace {

using Depth = aws::S3Bucket::Depth;

aws::S3Address read_address(const Options& options) {
  const std::string& bucket = options.text("s3_bucket");
  if (bucket.empty() || bucket.find_first_of("/: ") != std::string::npos) {
    options.reject("s3_bucket", "this is not the name of a bucket",
                   "For s3://acme/raw/rides, write `s3_bucket: acme` and `s3_prefix: raw/rides`.");
  }
  const std::string endpoint = options.optional_text("endpoint_url").value_or("");
  const bool is_url = endpoint.starts_with("http://") || endpoint.starts_with("https://");
  if (!endpoint.empty() && (!is_url || endpoint.contains('@'))) {
    options.reject("endpoint_url", "this must be an http:// or https:// URL without a password",
                   "Write it as in http://localhost:9000.");
  }
  return {bucket, aws::S3Endpoint{options.optional_text("region").value_or(""), endpoint},
          options.boolean("anonymous")};
}

std::string read_prefix(const Options& options) {
  const std::string prefix = options.optional_text("s3_prefix").value_or("");
  if (prefix.starts_with("s3://")) {
    options.reject("s3_prefix", "a prefix does not include the bucket",
                   "For s3://acme/raw/rides, write `s3_prefix: raw/rides`.");
  }
  return prefix.substr(prefix.starts_with('/') ? 1 : 0);
}

class S3Source final : public Source {
 public:
  S3Source(const Options& options, const ConnectorContext& context)
      : address_(read_address(options)),
        root_("s3://" + address_.bucket + '/'),
        prefix_(read_prefix(options)),
        budget_(context.read_ahead_bytes),
        rules_(options, context.pipeline) {}

  const FileRules& rules() const override { return rules_; }

  std::vector<SourceFile> list(const std::stop_token& stop) override {
    aws::S3Bucket& bucket = reader_.emplace(address_, budget_, stop).bucket();
    std::string folder = prefix_.empty() || prefix_.ends_with('/') ? prefix_ : prefix_ + '/';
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
      if (object.size == 0 || object.key.ends_with('/') || !object.key.starts_with(folder))
        continue;
      const std::string relative = object.key.substr(folder.size());
      if (object.key != prefix_ && !rules_.admits(relative)) continue;
      const std::string uri = root_ + object.key;
      files.emplace_back(uri, uri, rules_.stream_of(relative), object.size, std::move(object.etag));
    }
    std::ranges::sort(files, {}, &SourceFile::uri);
    return files;
  }

  void will_open(std::span<const SourceFile> files) override {
    if (files.empty()) return;
    std::vector<aws::S3Object> objects;
    objects.reserve(files.size());
    for (const SourceFile& file : files) objects.push_back(object_of(file));
    reader_->plan(std::move(objects));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> open(const SourceFile& file) override {
    return reader_->open(object_of(file));
  }

 private:
  aws::S3Object object_of(const SourceFile& file) const {
    return {file.uri.substr(root_.size()), file.size, file.version};
  }

  aws::S3Address address_;
  std::string root_;
  std::string prefix_;
  std::int64_t budget_;
  FileRules rules_;
  /// Made by list().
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

#include "connector/options/s3_options.h"

#include <fmt/format.h>

namespace skippr {

std::string read_bucket(const Options& options, std::string_view key) {
  const std::string& bucket = options.text(key);
  if (bucket.empty() || bucket.find_first_of("/: ") != std::string::npos) {
    options.reject(key, "this is not the name of a bucket",
                   "For s3://acme/raw/rides, write `s3_bucket: acme` and `s3_prefix: raw/rides`.");
  }
  return bucket;
}

std::string read_prefix(const Options& options) {
  const std::string prefix = options.optional_text("s3_prefix").value_or("");
  if (prefix.starts_with("s3://")) {
    options.reject("s3_prefix", "a prefix does not include the bucket",
                   "For s3://acme/raw/rides, write `s3_prefix: raw/rides`.");
  }
  return prefix.substr(prefix.starts_with('/') ? 1 : 0);
}

aws::S3Endpoint read_endpoint(const Options& options) {
  const std::string url = options.optional_text("endpoint_url").value_or("");
  const bool is_url = url.starts_with("http://") || url.starts_with("https://");
  if (!url.empty() && (!is_url || url.contains('@'))) {
    options.reject("endpoint_url", "this must be an http:// or https:// URL without a password",
                   "Write it as in http://localhost:9000.");
  }
  return {options.optional_text("region").value_or(""), url};
}

std::string s3_path(const aws::S3Endpoint& endpoint, std::string_view bucket,
                    std::string_view key) {
  return fmt::format("{}{}{}/{}", endpoint.url, endpoint.url.ends_with('/') ? "" : "/", bucket,
                     key);
}

}  // namespace skippr

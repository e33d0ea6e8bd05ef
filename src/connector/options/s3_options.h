#pragma once

// The keys that the S3 source and the S3 sinks have in common.

#include <string>
#include <string_view>

#include "config/options.h"
#include "store/s3/address.h"

namespace skippr {

/// Throws unless the option `key` is the name of a bucket.
std::string read_bucket(const Options& options, std::string_view key);

/// `s3_prefix`, without a leading slash.
std::string read_prefix(const Options& options);

/// `region` and `endpoint_url`.
aws::S3Endpoint read_endpoint(const Options& options);

/// As in Sink::remote_folders(): `[endpoint]/bucket/key`.
std::string s3_path(const aws::S3Endpoint& endpoint, std::string_view bucket, std::string_view key);

}  // namespace skippr

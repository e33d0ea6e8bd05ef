// What the two ends of recoding.h tell each other.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sinks/lake/write/remote_encoding.h"

namespace skippr {

struct EncodingInput {
  Segment segment;
  std::vector<std::int64_t> left_out;
};

struct EncodingJob {
  FileShape shape;
  FieldMatch match;
  /// In order, and never empty.
  std::vector<EncodingInput> inputs;
};

std::string encode_job(const EncodingJob& job);
EncodingJob decode_job(std::string_view message);

std::string encode_report(const std::vector<iceberg::DataFile>& files);
std::vector<iceberg::DataFile> decode_report(std::string_view message);

}  // namespace skippr

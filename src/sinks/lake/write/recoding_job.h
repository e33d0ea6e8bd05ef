// What the two ends of recoding.h tell each other.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sinks/lake/write/recoding.h"

namespace skippr {

struct RecodingInput {
  Segment segment;
  std::vector<std::int64_t> left_out;
};

struct RecodingJob {
  FileShape shape;
  FieldMatch match;
  /// In order, and never empty.
  std::vector<RecodingInput> inputs;
};

std::string encode_job(const RecodingJob& job);
RecodingJob decode_job(std::string_view message);

std::string encode_report(const std::vector<iceberg::DataFile>& files);
std::vector<iceberg::DataFile> decode_report(std::string_view message);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "iceberg/avro/schema.h"
#include "iceberg/avro/value.h"

namespace skippr::iceberg::avro {

/// Builds a deflated object container file in memory.
class ContainerWriter {
 public:
  ContainerWriter(const std::string& schema_json, std::map<std::string, std::string> metadata);

  void append(Record record);

  std::string finish() &&;

 private:
  void end_block();

  Schema schema_;
  std::string sync_marker_;
  std::string file_;
  std::string block_;
  std::int64_t block_records_ = 0;
};

/// Calls `visit` with each record of an object container file, read by the file's own schema. The
/// codec may be null, deflate, snappy or zstandard. Damage throws kCorruptState, though the format
/// cannot reveal a file cut between two blocks.
void read_container(std::string_view file, const std::function<void(const Record&)>& visit);

}  // namespace skippr::iceberg::avro

// Object container files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "avro/binary.h"
#include "avro/schema.h"
#include "io/byte_stream.h"

namespace skippr::avro {

inline constexpr std::string_view kMagic = "Obj\x01";

using Metadata = std::map<std::string, std::string>;

/// Builds a deflated file in memory.
class ContainerWriter {
 public:
  ContainerWriter(const std::string& schema_json, Metadata metadata);

  const Schema& schema() const { return schema_; }

  /// Adds a record that is already encoded.
  void append(std::string_view record);

  std::string finish() &&;

 private:
  void end_block();

  Schema schema_;
  std::string sync_marker_;
  std::string file_;
  std::string block_;
  std::int64_t block_records_ = 0;
};

/// Streams the records of a file, in any codec of the specification. Damage throws kSource, though
/// the format cannot reveal a file cut between two blocks.
class ContainerReader {
 public:
  /// It refuses a value of more than `max_bytes`, and likewise a Snappy block, which alone cannot
  /// be streamed.
  ContainerReader(std::unique_ptr<ByteStream> input, std::size_t max_bytes);

  const Schema& schema() const { return *schema_; }

  /// A reader at the next record, which the caller must read whole, or null at the end. Records may
  /// take no bytes, so it is for the caller to bound their number.
  Reader* next_record() {
    while (records_left_ == 0) {
      if (!next_block()) return nullptr;
    }
    --records_left_;
    return &*records_;
  }

 private:
  void read_header();
  bool next_block();
  void end_block();
  std::unique_ptr<ByteStream> open_block();

  std::unique_ptr<ByteStream> input_;
  std::size_t max_bytes_;
  Reader file_;
  std::optional<Schema> schema_;
  std::string codec_;
  std::string sync_marker_;

  /// Where the current block ends in the file.
  std::int64_t block_end_ = 0;
  std::string unsnapped_;
  std::unique_ptr<ByteStream> block_;
  std::optional<Reader> records_;
  std::int64_t records_left_ = 0;
};

}  // namespace skippr::avro

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"
#include "sources/kafka/connect_type.h"

namespace skippr::kafka {

/// Gathers records of one type into a chunk that numbers them by their offsets, so that whatever
/// the decoder says of a record names its message.
class RowBuffer {
 public:
  /// A struct, or null for JSON.
  using RowType = std::shared_ptr<const ConnectType>;

  RowBuffer();
  RowBuffer(const RowBuffer&) = delete;
  RowBuffer& operator=(const RowBuffer&) = delete;
  ~RowBuffer();

  bool is_empty() const { return offsets_.empty(); }

  /// If not, what it holds should be taken first.
  bool has_room_for(const RowType& type) const;

  /// `object` is valid JSON, and may have line breaks.
  void add_json(std::int64_t offset, std::string_view object);

  /// `row` is what decode_value() has made for `type`.
  void add_row(std::int64_t offset, const RowType& type, const Node& row);

  Chunk take();

 private:
  std::vector<std::int64_t> offsets_;
  std::size_t bytes_ = 0;
  /// At most one of `text_` and `rows_` has records.
  std::string text_;
  std::unique_ptr<arrow::ArrayBuilder> rows_;
  RowType type_;
};

}  // namespace skippr::kafka

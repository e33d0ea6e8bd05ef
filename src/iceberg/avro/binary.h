#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "iceberg/avro/schema.h"
#include "iceberg/avro/value.h"

namespace skippr::iceberg::avro {

// Avro's binary encoding.

void write_long(std::string& out, std::int64_t value);
void write_bytes(std::string& out, std::string_view bytes);

/// Every union in `schema` must be of null and one other type, in that order.
void write_value(std::string& out, const Schema& schema, const Value& value);

/// Reads from bytes that outlive it. Whatever they are, it returns or throws kCorruptState.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  std::int64_t read_long();
  std::string_view read_fixed(std::int64_t size);
  std::string_view read_bytes() { return read_fixed(read_long()); }
  Value read_value(const Schema& schema);

 private:
  Value read_nested(const Schema& schema);
  Array read_array(const Schema& item);

  std::string_view rest_;
  std::int64_t values_left_ = 0;  ///< Until the current read_value() gives up.
};

}  // namespace skippr::iceberg::avro

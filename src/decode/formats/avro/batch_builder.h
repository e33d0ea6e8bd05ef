#pragma once

#include <cstdint>
#include <string>

#include "avro/binary.h"
#include "decode/formats/typed_column.h"

namespace skippr {

/// Decodes Avro values of one type straight into columns, wherever they come from. It is spent once
/// it has thrown.
///
/// A union with one branch besides null has that branch's type. Any other is a struct with a member
/// for each branch, named after its type.
class AvroBatchBuilder {
 public:
  /// `type` must outlive it. Throws kSource if it is too wide or too deep.
  AvroBatchBuilder(const avro::Type& type, const Limits& limits);

  /// Reads one value as a row. Throws kSource for damage, and for a row that is too large.
  void append(avro::Reader& reader);

  bool is_full() const { return scale_.is_batch_full(); }

  /// Hands over the rows so far.
  Rows finish();

 private:
  TypedColumn plan(std::string name, const avro::Type& type, int depth);
  TypedColumn plan_union(std::string name, const avro::Type& type, int depth);
  void plan_fields(TypedColumn& column, const avro::Type& record, int depth);
  void count_leaf();

  void read(avro::Reader& reader, const avro::Type& type, TypedColumn& column);
  void read_union(avro::Reader& reader, const avro::Type& type, TypedColumn& column);
  void read_fields(avro::Reader& reader, const avro::Type& type, TypedColumn& column);
  void read_items(avro::Reader& reader, const avro::Type& type, TypedColumn& column);

  const avro::Type& type_;
  Limits limits_;
  RowScale scale_;
  TypedColumn root_{"", {Kind::kStruct}};
  std::int64_t columns_ = 0;
  std::size_t leaves_ = 0;
  std::int64_t bytes_read_ = 0;
  std::string scratch_;
};

}  // namespace skippr

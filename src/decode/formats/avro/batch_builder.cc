#include "decode/formats/avro/batch_builder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/avro/as_json.h"
#include "decode/formats/avro/scalars.h"

namespace skippr {
namespace {

bool holds_value(const avro::Member& branch) { return branch.type->kind != avro::Kind::kNull; }

bool has_one_type(const avro::Type& union_type) {
  return std::ranges::count_if(union_type.members, holds_value) <= 1;
}

/// Without its namespace, unless that is all that tells it from another branch.
std::string branch_name(const avro::Type& branch, const avro::Type& union_type) {
  const auto short_name = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  const auto namesakes = std::ranges::count_if(union_type.members, [&](const avro::Member& other) {
    return short_name(other.type->name) == short_name(branch.name);
  });
  return namesakes > 1 ? branch.name : std::string(short_name(branch.name));
}

}  // namespace

AvroBatchBuilder::AvroBatchBuilder(const avro::Type& type, const Limits& limits)
    : type_(type), limits_(limits), scale_(limits) {
  if (type.kind == avro::Kind::kRecord) {
    plan_fields(root_, type, 1);
  } else {
    root_.children.push_back(plan(std::string(kSoleColumn), type, 1));
  }
}

/// `depth` counts the containers around the column.
TypedColumn AvroBatchBuilder::plan(std::string name, const avro::Type& type, int depth) {
  require_depth(depth, limits_);
  if (type.kind == avro::Kind::kUnion) return plan_union(std::move(name), type, depth);
  TypedColumn column(std::move(name), type_from_avro(type));
  column.is_uuid = type.logical == avro::Logical::kUuid && type.kind == avro::Kind::kFixed;
  if (column.type.kind != Kind::kTime) column.unit = unit_from_avro(type);
  ++columns_;

  if (type.logical == avro::Logical::kDuration) {
    for (const std::string_view part : kDurationParts) {
      column.children.emplace_back(std::string(part), Type{Kind::kLong});
    }
  } else if (column.type.kind == Kind::kStruct) {
    plan_fields(column, type, depth + 1);
    return column;
  } else if (is_nested(column.type.kind)) {
    if (column.type.kind == Kind::kMap) column.children.emplace_back("key", Type{Kind::kString});
    column.children.push_back(plan("item", type.item(), depth + 1));
    return column;
  }
  count_leaf();
  return column;
}

TypedColumn AvroBatchBuilder::plan_union(std::string name, const avro::Type& type, int depth) {
  auto branches = std::views::filter(type.members, holds_value);
  if (branches.empty()) return plan(std::move(name), avro::Type(), depth);
  if (has_one_type(type)) return plan(std::move(name), *branches.front().type, depth);
  TypedColumn column(std::move(name), {Kind::kStruct});
  for (const avro::Member& branch : branches) {
    column.children.push_back(plan(branch_name(*branch.type, type), *branch.type, depth + 1));
  }
  return column;
}

void AvroBatchBuilder::plan_fields(TypedColumn& column, const avro::Type& record, int depth) {
  for (const avro::Member& field : record.members) {
    column.children.push_back(plan(field.name, *field.type, depth));
  }
}

/// The table has a limit of its own, which allows for the fields that are dropped.
void AvroBatchBuilder::count_leaf() {
  const std::size_t limit = std::max(limits_.max_columns, Limits().max_columns);
  if (++leaves_ <= limit) return;
  throw Error(ErrorKind::kSource,
              fmt::format("the Avro schema has over {}", counted(limit, "column")),
              "Raise the pipeline's max_columns, or leave the file out with `exclude`.");
}

void AvroBatchBuilder::append(avro::Reader& reader) {
  const std::int64_t start = reader.position();
  scale_.begin_row();
  if (type_.kind == avro::Kind::kRecord) {
    read_fields(reader, type_, root_);
  } else {
    read(reader, type_, root_.children[0]);
    root_.buffer.append_present();
  }
  const std::int64_t size = reader.position() - start;
  if (std::cmp_greater(size, limits_.max_record_bytes)) throw_row_too_large(limits_);
  bytes_read_ += size;
}

Rows AvroBatchBuilder::finish() {
  // One byte may stand for a long symbol, or for a null in every column. Only values that take no
  // bytes at all can go past this.
  const std::int64_t most_per_byte = 4096 + (columns_ * RowScale::kValueBytes);
  if ((scale_.total() - max_row_weight(limits_)) / most_per_byte > bytes_read_) {
    throw Error(ErrorKind::kSource,
                fmt::format("{} of Avro expand to over {}", counted(bytes_read_, "byte"),
                            human_bytes(scale_.total())),
                "Unless the file is damaged, raise the pipeline's max_record_bytes.");
  }
  scale_.begin_batch();
  return root_.finish();
}

void AvroBatchBuilder::read(avro::Reader& reader, const avro::Type& type, TypedColumn& column) {
  if (type.kind == avro::Kind::kUnion) return read_union(reader, type, column);
  ColumnBuffer& buffer = column.buffer;
  switch (column.type.kind) {
    case Kind::kUntyped: column.append_null(scale_); break;
    case Kind::kBoolean: buffer.append(static_cast<std::uint8_t>(reader.read_boolean())); break;
    case Kind::kInt:
    case Kind::kDate: buffer.append(reader.read_int()); break;
    case Kind::kLong:
    case Kind::kTimestamp:
    case Kind::kTimestampTz: buffer.append(reader.read_long()); break;
    case Kind::kFloat: buffer.append(reader.read_real<float>()); break;
    case Kind::kDouble: buffer.append(reader.read_real<double>()); break;
    case Kind::kDecimal: buffer.append(read_unscaled(reader, type)); break;
    case Kind::kTime: buffer.append(read_time_of_day(reader, type)); break;
    case Kind::kString:
    case Kind::kBinary: column.append_bytes(read_text(reader, type, scratch_), scale_); break;
    case Kind::kJson: buffer.append_bytes(read_as_json(reader, type, scale_)); break;
    case Kind::kStruct: read_fields(reader, type, column); break;
    case Kind::kList:
    case Kind::kMap: read_items(reader, type, column); break;
  }
}

void AvroBatchBuilder::read_union(avro::Reader& reader, const avro::Type& type,
                                  TypedColumn& column) {
  const avro::Member& chosen = type.members[reader.read_branch(type)];
  if (!holds_value(chosen)) return column.append_null(scale_);
  if (column.type.kind != Kind::kStruct || has_one_type(type))
    return read(reader, *chosen.type, column);

  scale_.add_values(std::ssize(column.children));
  auto member = column.children.begin();
  for (const avro::Member& branch : std::views::filter(type.members, holds_value)) {
    &branch == &chosen ? read(reader, *branch.type, *member) : member->append_null(scale_);
    ++member;
  }
  column.buffer.append_present();
}

void AvroBatchBuilder::read_fields(avro::Reader& reader, const avro::Type& type,
                                   TypedColumn& column) {
  scale_.add_values(std::ssize(column.children));
  auto member = column.children.begin();
  if (type.logical == avro::Logical::kDuration) {
    for (const std::int64_t count : read_duration(reader)) (member++)->buffer.append(count);
  }
  for (const avro::Member& field : type.members) read(reader, *field.type, *member++);
  column.buffer.append_present();
}

void AvroBatchBuilder::read_items(avro::Reader& reader, const avro::Type& type,
                                  TypedColumn& column) {
  reader.read_items([&] {
    scale_.add_values(std::ssize(column.children));
    if (type.kind == avro::Kind::kMap) column.children[0].append_bytes(reader.read_bytes(), scale_);
    read(reader, type.item(), column.children.back());
  });
  column.end_elements();
}

}  // namespace skippr

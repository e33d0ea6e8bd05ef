#include "io/shredded.h"

#include <algorithm>
#include <string>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_builders.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

constexpr std::string_view kAssemble = "assemble a column";

/// Its arrays have a child for each leaf, whose buffers are the levels and whose child the values.
class ShreddedType final : public arrow::ExtensionType {
 public:
  explicit ShreddedType(std::shared_ptr<arrow::DataType> type)
      : ExtensionType(arrow::null()), assembled(std::move(type)) {}

  std::string extension_name() const override { return "skippr.shredded"; }

  bool ExtensionEquals(const ExtensionType& other) const override {
    return is_shredded(other) &&
           assembled->Equals(static_cast<const ShreddedType&>(other).assembled);
  }

  std::shared_ptr<arrow::Array> MakeArray(std::shared_ptr<arrow::ArrayData> data) const override {
    return std::make_shared<arrow::ExtensionArray>(data);
  }

  std::string Serialize() const override { return {}; }

  arrow::Result<std::shared_ptr<arrow::DataType>> Deserialize(
      std::shared_ptr<arrow::DataType> /*storage*/, const std::string& /*text*/) const override {
    return arrow::Status::NotImplemented("a shredded column is never stored");
  }

  std::shared_ptr<arrow::DataType> assembled;
};

class Assembler {
 public:
  /// The levels at which the rows of an array lie.
  struct Depth {
    int repetition = 0;
    /// With a lower definition level, the list around it has no element.
    int exists = 0;
    /// With a lower one, the struct around it is null.
    int reached = 0;
  };

  explicit Assembler(const arrow::ArrayData& shredded) : shredded_(shredded) {}

  /// Takes the next leaves.
  std::shared_ptr<arrow::ArrayData> assemble(const std::shared_ptr<arrow::DataType>& type,
                                             bool is_nullable, Depth depth) {
    depth.reached += is_nullable ? 1 : 0;
    const ShreddedLeaf leaf = leaf_of(shredded_, next_leaf_);
    const bool repeats = type->id() == arrow::Type::LIST || type->id() == arrow::Type::MAP;
    std::vector<std::uint8_t> valid;
    std::vector<std::int32_t> offsets;
    std::int32_t elements = 0;
    const auto definition = leaf.definition->span_as<std::uint8_t>();
    const auto repetition = leaf.repetition->span_as<std::uint8_t>();
    for (std::size_t entry = 0; entry < definition.size(); ++entry) {
      const int repeat = repetition.empty() ? 0 : repetition[entry];
      if (repeat <= depth.repetition && definition[entry] >= depth.exists) {
        valid.push_back(definition[entry] >= depth.reached ? 1 : 0);
        if (repeats) offsets.push_back(elements);
      }
      elements += repeat <= depth.repetition + 1 && definition[entry] > depth.reached ? 1 : 0;
    }
    auto data = arrow::ArrayData::Make(type, std::ssize(valid),
                                       {check(arrow::internal::BytesToBits(valid), kAssemble)},
                                       std::ranges::count(valid, 0));
    if (type->num_fields() == 0) {
      ++next_leaf_;
      return spread(leaf.values, valid, data);
    }
    if (repeats) {
      offsets.push_back(elements);
      data->buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
      depth = {depth.repetition + 1, depth.reached + 1, depth.reached + 1};
    }
    for (const auto& field : type->fields()) {
      data->child_data.push_back(assemble(field->type(), field->nullable(), depth));
    }
    return data;
  }

 private:
  /// Gives `values` to those of `rows` that are valid.
  static std::shared_ptr<arrow::ArrayData> spread(const std::shared_ptr<arrow::ArrayData>& values,
                                                  std::span<const std::uint8_t> valid,
                                                  const std::shared_ptr<arrow::ArrayData>& rows) {
    if (values->length == rows->length && !values->dictionary) return values;
    const auto* indices = values->dictionary ? values->GetValues<std::int32_t>(1) : nullptr;
    std::vector<std::int32_t> places(valid.size());
    std::int32_t next = 0;
    for (std::size_t row = 0; row < valid.size() && next < values->length; next += valid[row++]) {
      places[row] = indices != nullptr ? indices[next] : next;
    }
    rows->type = arrow::int32();
    rows->buffers.push_back(arrow::Buffer::FromVector(std::move(places)));
    const auto& source = values->dictionary ? values->dictionary : values;
    return check(arrow::compute::Take(source, rows), kAssemble).array();
  }

  const arrow::ArrayData& shredded_;
  std::size_t next_leaf_ = 0;
};

}  // namespace

std::shared_ptr<arrow::ArrayData> make_shredded(std::shared_ptr<arrow::DataType> type,
                                                std::int64_t rows,
                                                std::span<const ShreddedLeaf> leaves) {
  const std::int64_t nulls = type->num_fields() == 0 ? rows - leaves[0].values->length : 0;
  auto column = std::make_shared<arrow::ArrayData>(std::make_shared<ShreddedType>(std::move(type)),
                                                   rows, arrow::BufferVector(1), nulls);
  for (const ShreddedLeaf& leaf : leaves) {
    column->child_data.push_back(std::make_shared<arrow::ArrayData>(
        arrow::null(), 0, arrow::BufferVector{nullptr, leaf.definition, leaf.repetition},
        arrow::ArrayDataVector{leaf.values}));
  }
  return column;
}

bool is_shredded(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION && dynamic_cast<const ShreddedType*>(&type) != nullptr;
}

const std::shared_ptr<arrow::DataType>& assembled_type(
    const std::shared_ptr<arrow::DataType>& type) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter)
  return is_shredded(*type) ? static_cast<const ShreddedType&>(*type).assembled : type;
}

ShreddedLeaf leaf_of(const arrow::ArrayData& shredded, std::size_t index) {
  const arrow::ArrayData& leaf = *shredded.child_data.at(index);
  return {leaf.buffers[1], leaf.buffers[2], leaf.child_data[0]};
}

std::shared_ptr<arrow::ArrayData> assemble(const std::shared_ptr<arrow::ArrayData>& column) {
  if (!is_shredded(*column->type)) return column;
  const auto& type = assembled_type(column->type);
  // MakeEmptyArray() refuses an extension type, such as a UUID, inside a nested one.
  if (column->length == 0) return check(arrow::MakeArrayOfNull(type, 0), kAssemble)->data();
  return Assembler(*column)
      .assemble(type, /*is_nullable=*/true, {})
      ->Slice(column->offset, column->length);
}

std::shared_ptr<arrow::RecordBatch> assemble(const arrow::RecordBatch& rows) {
  arrow::FieldVector fields = rows.schema()->fields();
  arrow::ArrayDataVector columns = rows.column_data();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (!is_shredded(*columns[index]->type)) continue;
    columns[index] = assemble(columns[index]);
    fields[index] = fields[index]->WithType(columns[index]->type);
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(),
                                  std::move(columns));
}

std::shared_ptr<arrow::Schema> keeping_shredded(const arrow::Schema& source,
                                                const std::shared_ptr<arrow::Schema>& target) {
  arrow::FieldVector fields;
  for (const auto& field : source.fields()) {
    const int index = is_shredded(*field->type()) ? target->GetFieldIndex(field->name()) : -1;
    if (index < 0) continue;
    const arrow::Field& wanted = *target->field(index);
    if (!wanted.nullable() || !wanted.type()->Equals(assembled_type(field->type()))) continue;
    if (fields.empty()) fields = target->fields();
    fields[index] = wanted.WithType(field->type());
  }
  return fields.empty() ? target : arrow::schema(std::move(fields), target->metadata());
}

}  // namespace skippr

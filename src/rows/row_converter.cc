#include "rows/row_converter.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/columns/row_writer.h"
#include "decode/formats/arrow_rows.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"
#include "decode/values/render.h"
#include "io/arrow_text.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"

namespace skippr {
namespace {

using Sources = std::vector<RowConverter::Source>;

constexpr std::size_t kShownWidth = 60;

void renumber(Field& field, const std::map<int, int>& ids) {
  // No file has the id 0, so a field that the rows do not know reads as null.
  field.id = ids.contains(field.id) ? ids.at(field.id) : 0;
  for (Field& child : field.children) renumber(child, ids);
}

/// Makes each field take the values under its own name, as liberally as a declared one does.
void key_by_name(Field& parent) {
  for (Field& child : parent.children) {
    child.keys = {child.name};
    child.dropped.clear();
    child.role = Role::kValue;
    child.origin.clear();
    child.binding = Binding::kDeclared;
    key_by_name(child);
  }
}

Schema schema_of(std::vector<Field> columns) {
  Schema schema;
  schema.root.children = std::move(columns);
  return schema;
}

const Node* member_of(const Node& record, const Field& field) {
  for (const Node& member : Children(record)) {
    if (member.key == field.name && !member.is_null()) return &member;
  }
  return nullptr;
}

/// Each store converts its rows apart from the others, so none may choose the column's currency.
bool has_new_unit(const Field& now, const Field& before) {
  return now.spelling.unit != before.spelling.unit ||
         !std::ranges::equal(now.children, before.children, std::not_fn(has_new_unit));
}

/// Writes each record's value in the first source that has one, as the target's.
class TargetWriter final : public RecordSink {
 public:
  TargetWriter(const Field& target, Sources sources)
      : original_(&target), schema_(schema_of({target})), sources_(std::move(sources)) {
    key_by_name(schema_.root);
    writer_.follow(schema_.root, /*reindex=*/false);
  }

  void accept(const Node& record, std::string_view /*raw*/) override {
    for (const auto& [value, exact] : sources_) {
      const Node* text = exact.is_stored() ? member_of(record, exact) : nullptr;
      if (const Node* found = text != nullptr ? text : member_of(record, value)) {
        write(*found, text != nullptr ? exact : value, value.name);
        return;
      }
    }
    write(Node(), target(), {});
  }

  void reject(Failure failure, std::string_view /*raw*/) override {
    throw Error(ErrorKind::kCorruptState, failure.reason);
  }

  void declare(const Node& /*specimen*/) override {}

  Rows finish() {
    return project(*writer_.finish(), arrow_schema(schema_), {FieldMatch::By::kName});
  }

 private:
  const Field& target() const { return schema_.root.children.front(); }

  void write(const Node& value, const Field& source, std::string_view column) {
    tape_.clear();
    const std::size_t record = tape_.open({}, Kind::kStruct);
    copy(value, source, target().name);
    tape_.close(record);
    const bool fits = !writer_.write(tape_.root()) && writer_.cut_times() == 0;
    if (fits && !has_new_unit(target(), *original_)) return;
    throw Error(
        ErrorKind::kConfig,
        fmt::format("{} holds {}, which is not exactly a {}", column,
                    abbreviate(to_json(value), kShownWidth), describe_type(target())),
        fits ? "Nothing was changed, since the sign would be lost. To read such values as "
               "numbers, declare the column under `columns` and run `sync --full-refresh`."
             : "Nothing was changed. Choose a type that holds every value, such as VARCHAR.");
  }

  /// Restores what a Parquet file does not say of text: that it is JSON, or was a CSV cell.
  void copy(const Node& value, const Field& source, std::string_view key) {
    if (is_nested(value.kind())) {
      const std::size_t container = tape_.open(key, value.kind());
      std::size_t count = 0;
      for (const Node& part : Children(value)) {
        copy(part,
             value.kind() == Kind::kStruct ? *source.child(part.key)
                                           : source.children[count++ % source.children.size()],
             part.key);
      }
      tape_.close(container);
      return;
    }
    Node node = value;
    const Kind wanted = target().type.kind;
    if (source.role == Role::kExact) read_number(value.text, node);
    if (node.kind() == Kind::kString && source.type.kind == Kind::kJson) {
      if (wanted >= Kind::kString) node.type = source.type;
    } else if (node.kind() == Kind::kString) {
      const bool is_document = node.text.starts_with('{') || node.text.starts_with('[');
      const bool is_spelt = is_number(wanted) && target().spelling.decimal_separator != 0;
      if (is_spelt || (wanted == Kind::kJson && is_document)) set_cell(node, node.text);
    }
    tape_.copy(node, key);
  }

  const Field* original_;
  Schema schema_;
  Sources sources_;
  RowWriter writer_;
  Tape tape_;
};

std::shared_ptr<arrow::Array> first_values(const arrow::RecordBatch& rows, const Field& target,
                                           Sources sources) {
  TargetWriter writer(target, std::move(sources));
  parse_rows(rows, {.max_nesting = std::numeric_limits<int>::max()}, writer);
  return writer.finish()->column(0);
}

}  // namespace

RowConverter::RowConverter(const Alteration& alteration, const std::map<int, int>& ids) {
  const auto field = [&](const Schema& schema, int id) {
    Field copy = id == 0 ? Field() : *field_with_id(schema.root, id);
    if (!ids.empty()) renumber(copy, ids);
    return copy;
  };
  const Conversion conversion = alteration.conversion.value_or(Conversion());
  target_ = field(alteration.after, conversion.target_id);
  for (const auto& [id, exact_id] : conversion.sources) {
    sources_.emplace_back(field(alteration.before, id), field(alteration.before, exact_id));
  }
}

bool RowConverter::is_source(const arrow::Field& field) const {
  return std::ranges::contains(sources_, field_id(field),
                               [](const Source& source) { return source.value.id; });
}

bool RowConverter::holds_source(const arrow::FieldVector& fields) const {
  return std::ranges::any_of(fields, [&](const auto& field) {
    return is_source(*field) || holds_source(field->type()->fields());
  });
}

bool RowConverter::concerns(const arrow::Schema& columns) const {
  return holds_source(columns.fields());
}

std::shared_ptr<arrow::RecordBatch> RowConverter::convert(const arrow::RecordBatch& rows) const {
  const Data table = extend(arrow::ArrayData::Make(arrow::struct_(rows.schema()->fields()),
                                                   rows.num_rows(), {nullptr}, rows.column_data()));
  return arrow::RecordBatch::Make(arrow::schema(table->type->fields()), table->length,
                                  table->child_data);
}

RowConverter::Data RowConverter::extend(const Data& data) const {
  arrow::FieldVector fields = data->type->fields();
  if (!holds_source(fields)) return data;
  Data extended = data->Copy();
  if (std::ranges::any_of(fields, [&](const auto& field) { return is_source(*field); })) {
    const std::int64_t length = data->offset + data->length;
    arrow::ArrayDataVector members;
    for (const Data& member : data->child_data) members.push_back(member->Slice(0, length));
    extended->child_data.push_back(
        fill_target(*arrow::RecordBatch::Make(arrow::schema(fields), length, members)));
    fields.push_back(arrow_schema(schema_of({target_}))->field(0));
  } else {
    for (std::size_t index = 0; index < fields.size(); ++index) {
      extended->child_data[index] = extend(data->child_data[index]);
      fields[index] = fields[index]->WithType(extended->child_data[index]->type);
    }
  }
  switch (data->type->id()) {
    case arrow::Type::STRUCT: extended->type = arrow::struct_(fields); break;
    case arrow::Type::MAP: extended->type = std::make_shared<arrow::MapType>(fields[0]); break;
    default: extended->type = arrow::list(fields[0]);
  }
  return extended;
}

RowConverter::Data RowConverter::fill_target(const arrow::RecordBatch& members) const {
  std::vector<Field> wanted;
  for (const auto& [value, exact] : sources_) wanted.insert(wanted.end(), {value, exact});
  const Rows rows = project(members, arrow_schema(schema_of(std::move(wanted))), {});
  const auto values = first_values(*rows, target_, sources_);
  if (sources_.size() == 1) return values->data();

  // Nothing is lost if it makes no difference which source comes first.
  const auto others = first_values(*rows, target_, {sources_.rbegin(), sources_.rend()});
  const auto same = arrow::EqualOptions::Defaults().nans_equal(true);
  if (values->Equals(*others, same)) return values->data();
  std::int64_t row = 0;
  while (values->RangeEquals(row, row + 1, row, *others, same)) ++row;
  const auto shown = [&](const arrow::Array& array) {
    return array.IsNull(row) ? "null" : abbreviate(value_text(array, row), kShownWidth);
  };
  throw Error(
      ErrorKind::kConfig,
      fmt::format("a row has {} in {} and {} in {}, so one of them would be lost", shown(*values),
                  sources_.front().value.name, shown(*others), sources_.back().value.name),
      "Nothing was changed. Keep both columns, or drop the one that you do not need.");
}

}  // namespace skippr

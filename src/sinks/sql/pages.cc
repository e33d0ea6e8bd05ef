#include "sinks/sql/pages.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "io/projection.h"
#include "parquet/reader.h"
#include "schema/arrow_schema.h"
#include "sinks/sql/json_column.h"

namespace skippr::warehouse {
namespace {

std::shared_ptr<arrow::Array> count_from(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  std::ranges::iota(numbers, first);
  return std::make_shared<arrow::Int64Array>(count, arrow::Buffer::FromVector(std::move(numbers)));
}

/// Only this spelling reads back as it was written.
bool is_uuid(std::string_view text) {
  return std::ranges::equal(
      text, std::string_view("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"), [](char c, char wanted) {
        return wanted == '-' ? c == '-' : (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
      });
}

/// Calls `reject` with each row of `column` that has a value at fault, and the fault.
template <typename Reject>
void screen_column(const Column& column, const arrow::Array& values, const Screen& screen,
                   Reject reject) {
  const auto* lists = dynamic_cast<const arrow::ListArray*>(&values);
  const Field& field = lists != nullptr ? column.field->children.front() : *column.field;
  if (field.type.kind < Kind::kString) return;
  const auto& texts =
      static_cast<const arrow::BinaryArray&>(lists != nullptr ? *lists->values() : values);
  const auto test = [&](std::int64_t row, std::int64_t index) {
    if (texts.IsNull(index)) return;
    const std::string_view text = texts.GetView(index);
    if (column.is_native && field.is_uuid && !is_uuid(text)) return reject(row, "it is not a UUID");
    if (const std::string_view fault = screen(field.type.kind, text); !fault.empty())
      reject(row, fault);
  };
  for (std::int64_t row = 0; row < values.length(); ++row) {
    if (lists == nullptr) {
      test(row, row);
      continue;
    }
    for (auto index = lists->value_offset(row); index < lists->value_offset(row + 1); ++index)
      test(row, index);
  }
}

}  // namespace

const Field& position_field() {
  static const Field field{.id = 2'000'000'000, .name = "position", .type = {Kind::kLong}};
  return field;
}

Page make_page(const arrow::RecordBatch& rows, std::span<const Column> columns,
               std::int64_t first_position) {
  Schema wanted;
  for (const Column& column : columns) wanted.root.children.push_back(*column.field);
  arrow::ArrayVector arrays = project(rows, arrow_schema(wanted), {})->columns();
  arrow::FieldVector fields;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Field& field = *columns[index].field;
    if (is_nested(field.type.kind) && !columns[index].is_native) {
      arrays[index] = json_column(field, *arrays[index]);
    }
    if (&field == &position_field()) arrays[index] = count_from(first_position, rows.num_rows());
    fields.push_back(arrow::field(fmt::format("c{}", index), arrays[index]->type()));
  }
  return {arrow::RecordBatch::Make(arrow::schema(fields), rows.num_rows(), arrays), first_position};
}

PageReader::PageReader(const Delivery& delivery, std::span<const Segment> segments,
                       std::span<const Column> columns)
    : delivery_(delivery), unopened_(segments), columns_(columns) {}

PageReader::~PageReader() = default;

std::optional<Page> PageReader::next() {
  while (true) {
    throw_if_stopped(delivery_.context.stop);
    if (const auto rows = reader_ ? reader_->next() : nullptr) {
      return make_page(*rows, columns_, std::exchange(position_, position_ + rows->num_rows()));
    }
    if (unopened_.empty()) return std::nullopt;
    reader_ = std::make_unique<ParquetReader>(delivery_.context.folder.open(unopened_.front()),
                                              delivery_.context.folder.name_of(unopened_.front()));
    unopened_ = unopened_.subspan(1);
  }
}

std::vector<std::shared_ptr<arrow::RecordBatch>> screened(const Page& page, const Copy& copy,
                                                          const Screen& screen) {
  const std::int64_t first = page.first_position;
  for (int index = 0; index < page.rows->num_columns(); ++index) {
    const Column& column = copy.columns[index];
    screen_column(column, *page.rows->column(index), screen,
                  [&](std::int64_t row, std::string_view fault) {
                    copy.rejections->try_emplace(
                        first + row, fmt::format("column {}: {}", column.field->name, fault));
                  });
  }
  std::vector<std::shared_ptr<arrow::RecordBatch>> runs;
  auto rejected = copy.rejections->lower_bound(first);
  for (std::int64_t begin = 0; begin < page.rows->num_rows();) {
    std::int64_t end = page.rows->num_rows();
    if (rejected != copy.rejections->end()) end = std::min(end, rejected++->first - first);
    if (end > begin) runs.push_back(page.rows->Slice(begin, end - begin));
    begin = end + 1;
  }
  return runs;
}

}  // namespace skippr::warehouse

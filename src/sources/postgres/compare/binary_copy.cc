#include "sources/postgres/compare/binary_copy.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include <arrow/array/data.h>
#include <arrow/extension/json.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "base/time.h"
#include "decode/columns/column_buffer.h"
#include "net/postgres/wire_reader.h"
#include "schema/arrow_schema.h"

namespace skippr::postgres::source {
namespace {

constexpr std::size_t kBatchBytes = 1 << 20;
/// The signature, the flags and the length of an extension that no server sends.
constexpr std::size_t kHeaderBytes = 19;

template <typename Visit>
void for_each_row(Connection& session, const std::string& select, Visit visit) {
  session.execute(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
  for (std::size_t header = kHeaderBytes; const auto message = session.receive(); header = 0) {
    WireReader row(*message);
    row.bytes(header);
    const bool is_trailer = row.number<std::int16_t>() < 0;
    if (!is_trailer) visit(row);
  }
}

/// A `numeric` times 10^scale, which must be whole and have at most 38 digits. It comes as digits
/// in base 10,000, after the exponent of the first.
__int128 read_numeric(WireReader in, int scale) {
  constexpr std::array kPowers = {1, 10, 100, 1000, 10'000};
  const int count = in.number<std::int16_t>();
  const int weight = in.number<std::int16_t>();
  const bool is_negative = in.number<std::uint16_t>() != 0;
  in.bytes(2);  // How many places it prints.
  __int128 value = 0;
  for (int index = 0, wanted = (4 * (weight + 1)) + scale; wanted > 0; ++index, wanted -= 4) {
    const int digit = index < count ? in.number<std::int16_t>() : 0;
    const int places = std::min(wanted, 4);
    value = (value * kPowers[places]) + (digit / kPowers[4 - places]);
  }
  return is_negative ? -value : value;
}

void append_scalar(std::optional<std::string_view> field, Type type, ColumnBuffer& buffer) {
  if (!field) {
    buffer.pad_to(buffer.length() + 1);
    return;
  }
  WireReader in(*field);
  switch (type.kind) {
    case Kind::kBoolean: buffer.append(in.number<std::uint8_t>()); break;
    case Kind::kInt:
    case Kind::kFloat: buffer.append(in.number<std::int32_t>()); break;
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kTime: buffer.append(in.number<std::int64_t>()); break;
    case Kind::kDate: buffer.append(in.number<std::int32_t>() + kEpochDays); break;
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      buffer.append(in.number<std::int64_t>() + (kEpochDays * kMicrosPerDay));
      break;
    case Kind::kDecimal: buffer.append(read_numeric(in, type.scale)); break;
    default: buffer.append_bytes(*field);
  }
}

class BatchBuilder {
 public:
  explicit BatchBuilder(std::span<const SelectedColumn> columns) {
    for (const SelectedColumn& column : columns) {
      const Kind kind = column.type.kind;
      columns_.emplace_back(&column, ColumnBuffer(column.is_array ? Kind::kList : kind),
                            ColumnBuffer(kind), ColumnBuffer(Kind::kString));
    }
  }

  bool is_empty() const { return rows_ == 0; }
  bool is_full() const { return bytes_ >= kBatchBytes; }

  void append(WireReader row) {
    bytes_ += row.left() + 1;
    for (auto& [column, values, elements, misfits] : columns_) {
      const auto misfit = column->misfit_test.empty() ? std::nullopt : row.field();
      const auto field = row.field();
      if (misfit) {
        misfits.pad_to(rows_);
        misfits.append_bytes(*misfit);
      }
      if (misfit || !field) {
        values.pad_to(rows_ + 1);
      } else if (column->is_array) {
        append_elements(WireReader(*field), column->type, elements);
        values.append(static_cast<std::int32_t>(elements.length()));
      } else {
        append_scalar(field, column->type, values);
      }
    }
    ++rows_;
  }

  /// Hands over the rows, and starts afresh.
  Rows finish() {
    arrow::FieldVector fields;
    arrow::ArrayDataVector arrays;
    const auto add = [&](const std::string& name, std::shared_ptr<arrow::ArrayData> array) {
      fields.push_back(arrow::field(name, array->type));
      arrays.push_back(std::move(array));
    };
    for (auto& [column, values, elements, misfits] : columns_) {
      const auto scalar =
          column->type.kind == Kind::kJson ? arrow::extension::json() : arrow_type(column->type);
      add(column->name, values.finish(column->is_array ? arrow::list(scalar) : scalar));
      if (column->is_array) arrays.back()->child_data = {elements.finish(scalar)};
      if (misfits.length() == 0) continue;
      misfits.pad_to(rows_);
      add(column->misfit_name, misfits.finish(arrow::utf8()));
    }
    bytes_ = 0;
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::exchange(rows_, 0),
                                    std::move(arrays));
  }

 private:
  struct Buffers {
    const SelectedColumn* column;
    ColumnBuffer values;
    ColumnBuffer elements;
    ColumnBuffer misfits;
  };

  /// The array has one dimension, or none if it is empty.
  static void append_elements(WireReader in, Type type, ColumnBuffer& elements) {
    if (in.number<std::int32_t>() == 0) return;
    in.bytes(16);  // The flags, the element's type, the length and the first index.
    while (in.left() > 0) append_scalar(in.field(), type, elements);
  }

  std::vector<Buffers> columns_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

void copy_values(Connection& session, const std::string& select,
                 const std::function<void(std::string_view)>& visit) {
  for_each_row(session, select, [&](WireReader row) { visit(row.field().value_or("")); });
}

std::vector<BlockRange> copy_rows(Connection& session, std::span<const SelectedColumn> columns,
                                  const RowSelection& rows, const TableScan::Visit& visit) {
  struct Pending {
    BatchBuilder batch;
    BlockRange blocks;
  };
  std::array by_lateness = {Pending{BatchBuilder(columns)}, Pending{BatchBuilder(columns)}};
  std::vector<BlockRange> ranges;
  const auto flush = [&](bool late) {
    auto& [batch, blocks] = by_lateness[late ? 1 : 0];
    if (batch.is_empty()) return;
    ranges.push_back(std::exchange(blocks, {}));
    visit(batch.finish(), late);
  };
  const std::string select =
      fmt::format("SELECT ({}) IS TRUE{}{} FROM {}", rows.is_late, rows.has_blocks ? ", ctid" : "",
                  select_list(columns), rows.from);
  for_each_row(session, select, [&](WireReader row) {
    const bool late = row.field() == "\1";
    auto& [batch, blocks] = by_lateness[late ? 1 : 0];
    if (rows.has_blocks) {
      const auto block = WireReader(row.field().value_or("")).number<std::uint32_t>();
      blocks = {std::min(blocks.first, block), std::max(blocks.last, block)};
    }
    batch.append(row);
    if (batch.is_full()) flush(late);
  });
  flush(/*late=*/false);
  flush(/*late=*/true);
  return ranges;
}

Rows empty_batch(std::span<const SelectedColumn> columns) { return BatchBuilder(columns).finish(); }

}  // namespace skippr::postgres::source

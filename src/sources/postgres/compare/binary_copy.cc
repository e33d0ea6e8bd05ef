#include "sources/postgres/compare/binary_copy.h"

#include <array>
#include <bit>
#include <cstring>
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
#include "schema/arrow_schema.h"

namespace skippr::postgres::source {
namespace {

constexpr std::size_t kBatchBytes = 1 << 20;
/// The signature, the flags and the length of an extension that no server sends.
constexpr std::size_t kHeaderBytes = 19;
/// Postgres counts from the year 2000.
constexpr std::int32_t kEpochDays = 10'957;

class WireBytes {
 public:
  explicit WireBytes(std::string_view bytes) : bytes_(bytes) {}

  std::size_t size() const { return bytes_.size(); }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size()) [[unlikely]] {
      throw Error(ErrorKind::kSource, "Postgres sent a row that ends too soon");
    }
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename Integer>
  Integer number() {
    Integer value{};
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return std::byteswap(value);
  }

  /// Nothing for a null.
  std::optional<std::string_view> field() {
    const auto length = number<std::int32_t>();
    return length < 0 ? std::nullopt : std::optional(take(length));
  }

 private:
  std::string_view bytes_;
};

template <typename Visit>
void for_each_row(Connection& session, const std::string& select, Visit visit) {
  session.execute(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
  for (std::size_t header = kHeaderBytes; const auto message = session.receive(); header = 0) {
    WireBytes row(*message);
    row.take(header);
    const bool is_trailer = row.number<std::int16_t>() < 0;
    if (!is_trailer) visit(row);
  }
}

/// A `numeric` times 10^scale, which must be whole and have at most 38 digits. It comes as digits
/// in base 10,000, after the exponent of the first.
__int128 read_numeric(WireBytes in, int scale) {
  constexpr std::array kPowers = {1, 10, 100, 1000, 10'000};
  const int count = in.number<std::int16_t>();
  const int weight = in.number<std::int16_t>();
  const bool is_negative = in.number<std::uint16_t>() != 0;
  in.take(2);  // How many places it prints.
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
  WireBytes in(*field);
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

  void append(WireBytes row) {
    bytes_ += row.size() + 1;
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
        append_elements(WireBytes(*field), column->type, elements);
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
  static void append_elements(WireBytes in, Type type, ColumnBuffer& elements) {
    if (in.number<std::int32_t>() == 0) return;
    in.take(16);  // The flags, the element's type, the length and the first index.
    while (in.size() > 0) append_scalar(in.field(), type, elements);
  }

  std::vector<Buffers> columns_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

void copy_values(Connection& session, const std::string& select,
                 const std::function<void(std::string_view)>& visit) {
  for_each_row(session, select, [&](WireBytes row) { visit(row.field().value_or("")); });
}

void copy_rows(Connection& session, std::span<const SelectedColumn> columns,
               const std::string& from, const std::string& is_late, const TableScan::Visit& visit) {
  std::array by_lateness = {BatchBuilder(columns), BatchBuilder(columns)};
  const std::string select =
      fmt::format("SELECT ({}) IS TRUE{} FROM {}", is_late, select_list(columns), from);
  for_each_row(session, select, [&](WireBytes row) {
    const bool late = row.field() == "\1";
    BatchBuilder& batch = by_lateness[late ? 1 : 0];
    batch.append(row);
    if (batch.is_full()) visit(batch.finish(), late);
  });
  if (!by_lateness[0].is_empty()) visit(by_lateness[0].finish(), false);
  if (!by_lateness[1].is_empty()) visit(by_lateness[1].finish(), true);
}

Rows empty_batch(std::span<const SelectedColumn> columns) { return BatchBuilder(columns).finish(); }

}  // namespace skippr::postgres::source

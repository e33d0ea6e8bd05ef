#include "decode/direct/csv_writer.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "decode/columns/row_writer.h"
#include "decode/direct/plain_number.h"
#include "decode/values/dates.h"

namespace skippr {
namespace {

/// A strip has about so many bytes, or so many rows if that is more.
constexpr std::size_t kStripBytes = 24 << 10;
constexpr std::size_t kStripRows = 32;
constexpr std::size_t kLeastStripBytes = 256;
constexpr std::size_t kMostStripBytes = 1 << 20;

/// Appends the text of a quoted cell, with each doubled quote as one.
void append_unescaped(std::string_view text, char quote, GrowingBytes& out) {
  constexpr std::size_t kHalf = blocks::kSize / 2;
  while (!text.empty()) {
    const std::size_t before = std::countr_zero(blocks::Avx2::find_in_half(text.begin(), quote));
    const std::size_t taken = std::min({before + 1, text.size(), kHalf});
    blocks::Avx2::copy_half(text.begin(), out.spare(kHalf));
    out.resize(out.size() + static_cast<std::int64_t>(taken));
    text.remove_prefix(taken + (before < taken ? 1 : 0));
  }
}

bool append_boolean(std::string_view cell, ColumnBuffer& buffer) {
  // One bit tells a capital from its small letter. The two words take the same branches.
  const std::size_t is_false = cell.size() - 4;
  if (is_false > 1) return false;
  const std::uint64_t word = (words::load(cell.begin()) | words::all(0x20))
                             << (32 - (8 * is_false));
  if (word != words::load(&"\0\0\0\0true\0\0\0false"[8 * is_false])) return false;
  buffer.append(static_cast<std::uint8_t>(1 - is_false));
  return true;
}

}  // namespace

inline std::string_view DirectCsvWriter::unquoted(std::string_view cell) const {
  const char quote = shape_.dialect.quote;
  if (*cell.data() != quote || quote == '\0' || cell.empty()) return cell;
  return {cell.begin() + 1, cell.end() - 1};
}

[[gnu::noinline]] bool DirectCsvWriter::is_null_value(std::string_view cell) const {
  return std::ranges::contains(shape_.null_values, trim(cell));
}

[[gnu::noinline]] void DirectCsvWriter::note_cut_time(std::size_t row) {
  cut_times_.push_back(row);
}

/// False unless each key of the file has a column of its own.
bool DirectCsvWriter::find_targets(Column& root) {
  targets_.clear();
  std::vector<bool> is_taken(root.children.size());
  std::uint32_t previous = MemberIndex::kStart;
  for (const CsvShape::Column& column : shape_.columns) {
    const std::uint32_t position = root.keys.find(column.key, previous);
    const bool is_optional = !column.named && !column.is_used;
    if (is_optional || position == MemberIndex::kDropped) {
      targets_.push_back(nullptr);
      continue;
    }
    if (position == MemberIndex::kUnknown || is_taken[position]) return false;
    is_taken[position] = true;
    targets_.push_back(&root.children[position]);
  }
  return true;
}

bool DirectCsvWriter::may_be_aside(std::size_t row, std::string_view text) const {
  const std::string_view line = text.substr(index_.start_of(row));
  const std::string& comment = shape_.dialect.comment;
  if (line.starts_with("\xef\xbb\xbf") || (!comment.empty() && line.starts_with(comment)))
    return true;
  if (!asides_.may_start_with(unquoted(index_.column(0)[row]))) return false;
  if (line.starts_with("#")) return true;
  return std::ranges::all_of(std::views::iota(0UZ, targets_.size()), [&](std::size_t column) {
    return asides_.may_have(unquoted(index_.column(column)[row]));
  });
}

std::size_t DirectCsvWriter::count_records(std::size_t rows, std::string_view text) const {
  std::size_t row = 0;
  while (row < rows && !may_be_aside(row, text)) ++row;
  return row;
}

[[gnu::noinline]] bool DirectCsvWriter::write_by_rules(std::size_t index, std::size_t row,
                                                       RowWriter& writer) {
  const std::string_view whole = index_.column(index)[row];
  CsvCell cell{.text = unquoted(whole)};
  if (cell.text.size() < whole.size() && cell.text.contains(shape_.dialect.quote)) {
    cell.has_escapes = true;
    cell.text = unescaped_ = cell.unescaped(shape_.dialect);
  }
  Node value;
  set_cell(value, cell.text, notation_of(index));
  const RowWriter::Fit fit = writer.try_to_append(*targets_[index], value);
  if (fit == RowWriter::Fit::kCutTime) note_cut_time(row);
  return fit != RowWriter::Fit::kNone;
}

/// Each kind of column gets a loop of its own, with all the registers.
[[gnu::noinline, gnu::flatten, SKIPPR_AVX2]] std::size_t DirectCsvWriter::write_cells(
    std::size_t index, std::size_t rows, RowWriter& writer, auto try_to_write_plain) {
  Column& column = *targets_[index];
  const CellIndex::Cells cells = index_.column(index);
  const bool has_null_values = !shape_.null_values.empty();
  // The rules must first see a cell of this file, to learn how it is written.
  const auto takes_plain = [&] {
    return column.type.kind == Kind::kString ||
           (column.takes_plain_cells && column.notation == notation_of(index));
  };
  for (std::size_t row = 0; row < rows; ++row) {
    if (!has_null_values && takes_plain()) {
      while (try_to_write_plain(column, cells[row])) {
        if (++row == rows) return rows;
      }
    }
    const std::string_view whole = cells[row];
    const std::string_view text = unquoted(whole);
    if (whole.empty() || (has_null_values && is_null_value(text))) {
      column.buffer.append_null();
    } else if (column.type.kind == Kind::kString && text.size() < whole.size()) {
      append_unescaped(text, shape_.dialect.quote, column.buffer.bytes());
      column.buffer.end_bytes();
    } else if (!(takes_plain() && try_to_write_plain(column, text)) &&
               !write_by_rules(index, row, writer)) {
      return row;
    }
  }
  return rows;
}

std::size_t DirectCsvWriter::write_column(std::size_t index, std::size_t rows, RowWriter& writer) {
  if (targets_[index] == nullptr) {
    const CsvShape::Column& left_out = shape_.columns[index];
    if (left_out.named || left_out.is_used) return rows;
    // A column with no name exists once it has a value.
    std::size_t row = 0;
    while (row < rows && index_.column(index)[row].empty()) ++row;
    return row;
  }
  targets_[index]->buffer.pad_to(writer.rows());
  // None of these takes a cell that is empty or still has its quotes.
  const auto write = [&](auto plain) { return write_cells(index, rows, writer, plain); };
  switch (targets_[index]->type.kind) {
    case Kind::kString:
      return write([quote = shape_.dialect.quote](Column& column, std::string_view text) {
        if (text.empty() || text.front() == quote) return false;
        column.buffer.bytes().append_padded(text);
        column.buffer.end_bytes();
        return true;
      });
    case Kind::kLong:
      return write([](Column& column, std::string_view text) {
        PlainNumber number;
        return number.scan_whole(text.begin()) == text.end() && number.append_to_longs(column);
      });
    case Kind::kDouble: {
      const Notation* notation = notation_of(index);
      const char mark = notation != nullptr ? notation->decimal_mark : Notation::kOpen;
      const bool is_settled = mark == '.' || mark == ',';
      return write([=](Column& column, std::string_view text) {
        PlainNumber number;
        return number.scan(text.begin(), mark) == text.end() && (is_settled || number.is_whole()) &&
               number.append_to_doubles(column);
      });
    }
    case Kind::kBoolean:
      return write([](Column& column, std::string_view text) {
        return append_boolean(text, column.buffer);
      });
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return write([this, first = writer.rows()](Column& column, std::string_view text) {
        Node time;
        if (!read_iso_time(text, time) || time.kind() != column.type.kind) return false;
        if (time.lossy) note_cut_time(column.buffer.length() - first);
        column.buffer.append_time(time.integer);
        return true;
      });
    default: return write([](Column& /*column*/, std::string_view /*text*/) { return false; });
  }
}

/// Work past a row that is not direct is lost, so a strip is never much longer than the last run.
void DirectCsvWriter::resize_strip(const DirectRuns::Run& run) {
  std::size_t bytes =
      2 * (run.is_blocked ? std::max(run.raw.size(), strip_bytes_ / 4) : strip_bytes_);
  if (run.records > 0) {
    bytes = std::min(bytes, std::max(kStripBytes, run.raw.size() / run.records * kStripRows));
  }
  strip_bytes_ = std::clamp(bytes, kLeastStripBytes, kMostStripBytes);
}

DirectRuns::Run DirectCsvWriter::write(std::string_view text, RowWriter& writer) {
  Column& root = writer.root();
  if (!can_be_indexed(shape_.dialect) || shape_.columns.empty() || !find_targets(root)) {
    return {.is_blocked = true};
  }
  const bool is_regular = index_.scan(text.substr(0, strip_bytes_));
  const std::size_t found = std::min<std::size_t>(index_.rows(), writer.room());
  std::size_t rows = count_records(found, text);
  const std::size_t begun = rows;
  cut_times_.clear();
  for (std::size_t index = 0; index < targets_.size() && rows > 0; ++index) {
    rows = write_column(index, rows, writer);
  }
  const auto count = static_cast<std::int64_t>(rows);
  root.buffer.append_present(count);
  writer.keep_rows(count,
                   std::ranges::count_if(cut_times_, [&](std::size_t row) { return row < rows; }));
  if (rows < begun) writer.roll_back();

  const bool cannot_grow = strip_bytes_ >= std::min(text.size(), kMostStripBytes);
  const DirectRuns::Run run{.records = count,
                            .raw = text.substr(0, index_.start_of(rows)),
                            .is_blocked = rows < found || (rows == index_.rows() && !is_regular) ||
                                          (rows == 0 && cannot_grow)};
  resize_strip(run);
  return run;
}

}  // namespace skippr

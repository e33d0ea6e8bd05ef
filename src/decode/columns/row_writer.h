#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "decode/columns/column.h"
#include "decode/formats/chunk.h"
#include "decode/values/cells.h"
#include "decode/values/node.h"

namespace skippr {

/// The first thing in a record that the schema has no place for.
struct Gap {
  enum class Reason : std::uint8_t {
    kNewShape,   ///< A key is unknown, or a value came for a column that has no type.
    kSharedKey,  ///< A second key of one object leads to `member`.
    kMisfit,     ///< `leaf_value` does not fit `leaf`, and `member` has no sibling for `value`.
    kRounded,    ///< A fraction in `value` was rounded, and `member` has no exact column.
    kOverflow,   ///< `value` has keys that the full struct `member` has no room for.
  };

  Reason reason = Reason::kNewShape;
  /// The innermost struct involved, and its object.
  Field* parent = nullptr;
  const Node* object = nullptr;
  Field* member = nullptr;
  const Node* value = nullptr;
  /// `member` itself, or an element of it.
  Field* leaf = nullptr;
  const Node* leaf_value = nullptr;
};

/// The type of the sibling that takes `value` when it does not fit `member`.
Type sibling_type(const Field& member, const Node& value);

/// Writes records into column buffers under a schema that it never changes, except to note
/// Field::beyond_double and what cells teach of their spelling. This is the hot loop of a sync.
class RowWriter {
 public:
  /// Adopts `root`, which must stay where it is until the next call. See Column::follow().
  void follow(Field& root, bool reindex, std::int64_t max_rows = INT64_MAX);

  /// Adds `record` as a row, or adds nothing and says why.
  std::optional<Gap> write(const Node& record);

  /// Makes room for about `times` as many rows as there are, so that they need not be moved.
  void expect(double times) { root_.expect(times); }

  /// Hands over the rows so far.
  Rows finish();

  std::int64_t rows() const { return rows_; }

  /// How many more rows make a batch.
  std::int64_t room() const { return max_rows_ - rows_; }

  // These are for direct writers, which append to the columns themselves.

  Column& root() { return root_; }

  enum class Fit : std::uint8_t { kNone, kExact, kCutTime };

  /// Appends a scalar as write() would, unless the schema would have to learn from it or change.
  Fit try_to_append(Column& column, const Node& value);

  /// Call it for each object that goes to a struct.
  void note_object(const Column& column) { depends_on_schema_ |= !column.stored; }

  /// Counts `rows` more, in which so many times were cut.
  void keep_rows(std::int64_t rows, std::int64_t cut_times) {
    rows_ += rows;
    cut_times_ += cut_times;
  }

  /// Removes what has been appended beyond rows().
  void roll_back() { root_.truncate(rows_); }

  /// Times in the written rows whose digits below a microsecond were cut.
  std::int64_t cut_times() const { return cut_times_; }

  /// Spreadsheet errors in the written rows, which are null there.
  std::int64_t error_cells() const { return error_cells_; }

  /// Whether a schema that knows more might give other rows: a `{}` was left to read as null for
  /// want of a type, or a cell went by its column's precedents.
  bool depends_on_schema() const { return depends_on_schema_; }

 private:
  enum class Outcome : std::uint8_t { kWritten, kRounded, kOverflowed, kMisfit, kGap };

  Outcome write_value(Column& column, const Node& value);
  Outcome write_other(Column& column, const Node& value);
  Outcome write_null(Column& column, const Node& value);
  Outcome write_nested(Column& column, const Node& value);
  Outcome write_element_text(Column& column, const Node& text);
  bool try_to_write_plain(Column& column, std::string_view text);
  void learn(Column& column, const Node& value, const Lesson& lesson);
  Outcome write_converted(Column& column, const Node& value);
  Outcome write_object(Column& column, const Node& object);
  Outcome write_elements(Column& column, Children elements);
  bool settle(Outcome outcome, Column& parent, Column& member, const Node& value, std::int64_t row);
  bool write_overflow(Column& parent, Column& member, const Node& object, std::int64_t row);
  Outcome misfit(Column& column, const Node& value);
  bool open_gap(Gap::Reason reason, Column& member, const Node& value);

  Column root_;
  std::int64_t rows_ = 0;
  std::int64_t max_rows_ = 0;
  std::int64_t cut_times_ = 0;
  std::int64_t error_cells_ = 0;
  bool depends_on_schema_ = false;
  Gap gap_;
  std::string scratch_;
};

}  // namespace skippr

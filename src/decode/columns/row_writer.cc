#include "decode/columns/row_writer.h"

#include <algorithm>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/text.h"
#include "decode/columns/number_widening.h"
#include "decode/columns/profile.h"
#include "decode/values/convert.h"
#include "decode/values/dates.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"
#include "decode/values/numerals.h"
#include "decode/values/render.h"
#include "schema/evolution.h"

namespace skippr {
namespace {

Column* find_companion(Column& parent, const Column& member, Role role, Type type) {
  for (const std::uint32_t position : member.companions) {
    Column& companion = parent.children[position];
    if (companion.field->role == role && companion.type == type) return &companion;
  }
  return nullptr;
}

bool is_dropped(const Column& parent, const Column& member, Role role, Type type) {
  const auto& dropped = parent.field->dropped;
  return !dropped.empty() &&
         std::ranges::contains(dropped, companion_mark(member.name, role, type));
}

enum class Meeting : std::uint8_t { kEarlierStands, kLaterStands, kClash };

/// What comes of `later`, a second value of `object` for `member`. Keys that a statement has joined
/// stay so as long as no value is lost, since a CSV row, for one, has them all.
Meeting meet(const Field& member, const Node& object, const Node& later) {
  if (member.aliases.empty()) return Meeting::kClash;
  const bool is_text = member.type.kind == Kind::kString || member.type.kind == Kind::kJson;
  const auto is_null = [&](const Node& value) {
    return value.is_null() || (!is_text && is_blank(value));
  };
  const Node* earlier = nullptr;
  for (const Node& value : Children(object)) {
    if (&value == &later) break;
    if (value.key == later.key) return Meeting::kClash;
    if (!is_null(value) && std::ranges::contains(member.keys, value.key)) earlier = &value;
  }
  if (earlier == nullptr) return Meeting::kLaterStands;
  return is_null(later) || to_json(*earlier) == to_json(later) ? Meeting::kEarlierStands
                                                               : Meeting::kClash;
}

/// What XML has put in a list or an object only because others of its kind needed one, if `column`
/// has no place for that. Otherwise null.
const Node* content_for(Kind column, const Node& value) {
  if (!value.may_repeat || value.size < 2 || column == value.kind()) return nullptr;
  if (column == Kind::kList || column == Kind::kUntyped || column == Kind::kJson) return nullptr;
  const Node& first = *Children(value).begin();
  const bool is_bare = value.kind() == Kind::kList || first.key == kTextKey;
  return is_bare && first.size + 1 == value.size ? &first : nullptr;
}

[[gnu::always_inline]] inline void append_long(Column& column, std::int64_t value) {
  constexpr std::int64_t kAlwaysExact = std::int64_t{1} << 53;
  if ((value > kAlwaysExact || value < -kAlwaysExact) && !fits_double(value)) [[unlikely]] {
    column.field->beyond_double = true;
  }
  column.buffer.append(value);
}

void append_scalar(Column& column, const Scalar& scalar) {
  ColumnBuffer& buffer = column.buffer;
  switch (column.type.kind) {
    case Kind::kBoolean: buffer.append(static_cast<std::uint8_t>(scalar.integer)); break;
    case Kind::kInt:
    case Kind::kDate: buffer.append(static_cast<std::int32_t>(scalar.integer)); break;
    case Kind::kLong: append_long(column, scalar.integer); break;
    case Kind::kFloat: buffer.append(static_cast<float>(scalar.real)); break;
    case Kind::kDouble: buffer.append(scalar.real); break;
    case Kind::kDecimal: buffer.append(scalar.unscaled); break;
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz: buffer.append(scalar.integer); break;
    default: buffer.append_bytes(scalar.bytes);
  }
}

/// Whether writing `scalar` would change `field`.
bool teaches(const Scalar& scalar, const Field& field) {
  const Lesson& lesson = scalar.lesson;
  const Spelling& spelling = field.spelling;
  return (lesson.precedent && !std::ranges::contains(spelling.precedents, *lesson.precedent)) ||
         (!lesson.unit.empty() && spelling.unit.empty()) ||
         (field.type.kind == Kind::kLong && !field.beyond_double && !fits_double(scalar.integer));
}

bool is_error_cell(const Node& value) {
  return value.form == Form::kCell && is_error_word(value.text);
}

}  // namespace

Type sibling_type(const Field& member, const Node& value) {
  if (is_nested(value.kind())) return {Kind::kJson};
  std::string scratch;
  const Type type = interpret(value, member.spelling, scratch).type;
  // Only its unit keeps a number out of a column of numbers.
  return is_number(type.kind) && is_number(member.type.kind) ? Type{Kind::kString} : type;
}

void RowWriter::follow(Field& root, bool reindex, std::int64_t max_rows) {
  max_rows_ = max_rows;
  root_.stored = true;  // Rows with no value yet are still rows, unlike a column's `{}`.
  root_.follow(root, reindex);
  root_.full = false;  // A table's width has a limit of its own.
}

std::optional<Gap> RowWriter::write(const Node& record) {
  const std::int64_t cut_before = cut_times_;
  const std::int64_t errors_before = error_cells_;
  if (write_object(root_, record) == Outcome::kWritten) [[likely]] {
    ++rows_;
    return std::nullopt;
  }
  roll_back();
  cut_times_ = cut_before;
  error_cells_ = errors_before;
  return std::exchange(gap_, {});
}

Rows RowWriter::finish() {
  const auto data = root_.finish(std::exchange(rows_, 0));
  return arrow::RecordBatch::Make(arrow::schema(data->type->fields()), data->length,
                                  data->child_data);
}

/// The commonest cases, where the value already has the column's type.
[[gnu::always_inline]] inline RowWriter::Outcome RowWriter::write_value(Column& column,
                                                                        const Node& value) {
  if (value.kind() != column.type.kind || value.lossy) return write_other(column, value);
  switch (value.kind()) {
    case Kind::kString: column.buffer.append_bytes(value.text); break;
    case Kind::kLong: append_long(column, value.integer); break;
    case Kind::kDouble: column.buffer.append(value.real); break;
    case Kind::kBoolean: column.buffer.append(static_cast<std::uint8_t>(value.integer)); break;
    default: return write_other(column, value);
  }
  return Outcome::kWritten;
}

/// Text that plainly spells the column's type need not go through every rule.
[[gnu::always_inline]] inline bool RowWriter::try_to_write_plain(Column& column,
                                                                 std::string_view text) {
  const Kind kind = column.type.kind;
  Node read;
  if (kind == Kind::kLong || kind == Kind::kDouble) {
    if (!read_number(text, read) || read.lossy) return false;
    if (read.kind() == Kind::kLong && kind == Kind::kLong) {
      append_long(column, read.integer);
    } else if (read.kind() == Kind::kDouble && kind == Kind::kDouble) {
      if (column.notation->decimal_mark != '.') return false;
      column.buffer.append(read.real);
    } else if (read.kind() == Kind::kLong && fits_double(read.integer)) {
      column.buffer.append(static_cast<double>(read.integer));
    } else {
      return false;
    }
    return true;
  }
  if (kind == Kind::kBoolean) {
    const auto truth = read_boolean(text);
    if (truth) column.buffer.append(static_cast<std::uint8_t>(truth->integer));
    return truth.has_value();
  }
  if (!is_temporal(kind) || !read_iso_time(text, read) || read.kind() != kind) return false;
  column.buffer.append_time(read.integer);
  cut_times_ += read.lossy ? 1 : 0;
  return true;
}

RowWriter::Outcome RowWriter::write_other(Column& column, const Node& value) {
  const Kind kind = column.type.kind;
  const bool may_be_plain = value.form == Form::kCell
                                ? column.takes_plain_cells && value.notation == column.notation
                                : value.form == Form::kString && is_temporal(kind) &&
                                      column.field->spelling.date_format.empty();
  if (may_be_plain && try_to_write_plain(column, value.text)) return Outcome::kWritten;
  if (value.is_null()) return write_null(column, value);
  if (const Node* content = content_for(kind, value)) return write_value(column, *content);
  if (is_nested(kind)) return write_nested(column, value);
  if (kind != Kind::kUntyped) return write_converted(column, value);
  if (column.field->is_placeholder && value.kind() == Kind::kStruct && value.size == 1) {
    depends_on_schema_ = true;
    return write_null(column, value);
  }
  gap_ = {};
  return Outcome::kGap;
}

RowWriter::Outcome RowWriter::write_null(Column& column, const Node& value) {
  if (is_error_cell(value)) ++error_cells_;
  column.buffer.append_null();
  return Outcome::kWritten;
}

RowWriter::Outcome RowWriter::write_nested(Column& column, const Node& value) {
  const Kind kind = column.type.kind;
  if (value.kind() != kind) {
    if (value.form == Form::kCell && is_blank(value)) return write_null(column, value);
    if (kind == Kind::kStruct && value.may_repeat && !is_nested(value.kind())) {
      return write_element_text(column, value);
    }
    if (kind != Kind::kList || !value.may_repeat) return misfit(column, value);
  }
  if (kind == Kind::kList && !column.stored) {
    gap_ = {};  // An older schema's list has no placeholder.
    return Outcome::kGap;
  }
  note_object(column);
  if (kind == Kind::kStruct) return write_object(column, value);
  return write_elements(column, value.kind() == kind ? Children(value) : Children::only(value));
}

/// An XML element with text alone, where others have attributes or children.
RowWriter::Outcome RowWriter::write_element_text(Column& column, const Node& text) {
  std::uint32_t previous = MemberIndex::kStart;
  const std::uint32_t position = column.keys.find(kTextKey, previous);
  if (position >= MemberIndex::kDropped || column.children[position].type.kind == Kind::kUntyped) {
    depends_on_schema_ = true;
    return misfit(column, text);
  }
  Column& member = column.children[position];
  member.buffer.pad_to(column.buffer.length());
  const Outcome outcome = write_value(member, text);
  column.buffer.append_present();
  return outcome;
}

void RowWriter::learn(Column& column, const Node& value, const Lesson& lesson) {
  Spelling& spelling = column.field->spelling;
  depends_on_schema_ |= lesson.is_borrowed;
  if (lesson.precedent) {
    // A precedent that this schema lacks might have put the cell in doubt.
    depends_on_schema_ |= value.notation != nullptr
                              ? value.notation->has_borrowed
                              : !std::ranges::contains(spelling.precedents, *lesson.precedent);
    spelling.add(*lesson.precedent);
  }
  if (!lesson.unit.empty() && spelling.unit.empty()) spelling.unit = lesson.unit;
  if (value.form != Form::kCell || value.notation == nullptr) return;
  // `NaN` and `Inf` set no precedent, so that is left to a later cell.
  if (column.type.kind == Kind::kDouble && std::ranges::none_of(value.text, is_digit)) return;
  // Plain cells have nothing more to teach of this file.
  column.notation = value.notation;
  column.takes_plain_cells =
      !is_text_cell(value) && spelling.unit != kPercent && spelling.epoch_exponent < 0 &&
      (!is_temporal(column.type.kind) || value.notation->date_format.empty());
}

RowWriter::Outcome RowWriter::write_converted(Column& column, const Node& value) {
  const std::optional<Scalar> scalar = convert(value, *column.field, scratch_);
  if (!scalar) {
    depends_on_schema_ |= value.form == Form::kCell;
    return misfit(column, value);
  }
  if (scalar->is_null) return write_null(column, value);
  learn(column, value, scalar->lesson);
  append_scalar(column, *scalar);
  if (!scalar->lossy) return Outcome::kWritten;
  if (!is_temporal(column.type.kind)) return Outcome::kRounded;
  ++cut_times_;
  return Outcome::kWritten;
}

RowWriter::Fit RowWriter::try_to_append(Column& column, const Node& value) {
  const Kind kind = column.type.kind;
  if (is_nested(kind) || kind == Kind::kUntyped) return Fit::kNone;
  const std::optional<Scalar> scalar = convert(value, *column.field, scratch_);
  if (!scalar) return Fit::kNone;
  if (scalar->is_null) {
    if (is_error_cell(value)) return Fit::kNone;
    column.buffer.append_null();
    return Fit::kExact;
  }
  if (teaches(*scalar, *column.field) || (scalar->lossy && !is_temporal(kind))) return Fit::kNone;
  learn(column, value, scalar->lesson);
  append_scalar(column, *scalar);
  return scalar->lossy ? Fit::kCutTime : Fit::kExact;
}

RowWriter::Outcome RowWriter::write_object(Column& column, const Node& object) {
  const std::int64_t row = column.buffer.length();
  Outcome result = Outcome::kWritten;
  std::uint32_t previous = MemberIndex::kStart;
  const auto stop = [&] {
    if (gap_.parent == nullptr) {
      gap_.parent = column.field;
      gap_.object = &object;
    }
    return Outcome::kGap;
  };
  for (const Node& value : Children(object)) {
    const std::uint32_t position = column.keys.find(value.key, previous);
    if (position >= MemberIndex::kDropped) [[unlikely]] {
      if (position == MemberIndex::kDropped) continue;
      gap_ = {};
      if (!column.full) return stop();
      result = Outcome::kOverflowed;
      continue;
    }
    Column& member = column.children[position];
    if (member.buffer.length() != row) {
      if (member.buffer.length() > row) [[unlikely]] {
        const Meeting meeting = meet(*member.field, object, value);
        if (meeting == Meeting::kEarlierStands) continue;
        if (meeting == Meeting::kClash) {
          open_gap(Gap::Reason::kSharedKey, member, value);
          return stop();
        }
        member.truncate(row);
      }
      member.buffer.pad_to(row);
    }
    const Outcome outcome = write_value(member, value);
    if (outcome != Outcome::kWritten && !settle(outcome, column, member, value, row)) [[unlikely]] {
      return stop();
    }
  }
  column.buffer.append_present();
  return result;
}

RowWriter::Outcome RowWriter::write_elements(Column& column, Children elements) {
  Outcome result = Outcome::kWritten;
  std::size_t part = 0;  // A map's nodes go to its key and its value in turn.
  for (const Node& element : elements) {
    Column& target = column.children[part];
    if (++part == column.children.size()) part = 0;
    const Outcome outcome = write_value(target, element);
    // An element has no place beside it for its spare keys.
    if (outcome == Outcome::kOverflowed) return misfit(target, element);
    if (outcome == Outcome::kMisfit || outcome == Outcome::kGap) return outcome;
    if (outcome == Outcome::kRounded) result = outcome;
  }
  column.buffer.append(static_cast<std::int32_t>(column.children[0].buffer.length()));
  return result;
}

/// Puts what `member` could not hold into its companions. False if one is missing.
bool RowWriter::settle(Outcome outcome, Column& parent, Column& member, const Node& value,
                       std::int64_t row) {
  if (outcome == Outcome::kGap) return false;
  if (outcome == Outcome::kOverflowed) return write_overflow(parent, member, value, row);
  const bool is_free = member.field->binding == Binding::kFree;
  if (outcome == Outcome::kRounded) {
    Column* exact = find_companion(parent, member, Role::kExact, {Kind::kString});
    if (exact == nullptr && is_free && is_dropped(parent, member, Role::kExact, {})) return true;
    if (exact == nullptr || !is_free) return open_gap(Gap::Reason::kRounded, member, value);
    exact->buffer.pad_to(row);
    exact->buffer.append_bytes(trim(to_text(value, scratch_)));
    return true;
  }
  const Type type = sibling_type(*member.field, value);
  Column* sibling = find_companion(parent, member, Role::kSibling, type);
  if (!is_free || is_number_for(*gap_.leaf, *gap_.leaf_value) ||
      doubt_about(*gap_.leaf_value, *gap_.leaf) != Doubt::kNone ||
      (sibling == nullptr && !is_dropped(parent, member, Role::kSibling, type))) {
    return open_gap(Gap::Reason::kMisfit, member, value);
  }
  member.truncate(row);
  member.buffer.pad_to(row + 1);
  if (sibling == nullptr) return true;
  sibling->buffer.pad_to(row);
  outcome = write_value(*sibling, value);
  return outcome == Outcome::kWritten || settle(outcome, parent, *sibling, value, row);
}

bool RowWriter::write_overflow(Column& parent, Column& member, const Node& object,
                               std::int64_t row) {
  Column* sibling = find_companion(parent, member, Role::kSibling, {Kind::kJson});
  if (sibling == nullptr) {
    return is_dropped(parent, member, Role::kSibling, {Kind::kJson}) ||
           open_gap(Gap::Reason::kOverflow, member, object);
  }
  Tape spare;
  const std::size_t container = spare.open({}, Kind::kStruct);
  for (const Node& value : Children(object)) {
    if (!member.keys.contains(value.key)) spare.copy(value, value.key);
  }
  spare.close(container);
  sibling->buffer.pad_to(row);
  sibling->buffer.append_bytes(to_json(spare.root()));
  return true;
}

RowWriter::Outcome RowWriter::misfit(Column& column, const Node& value) {
  gap_ = {.leaf = column.field, .leaf_value = &value};
  return Outcome::kMisfit;
}

/// Returns false, which is how settle() reports a gap.
bool RowWriter::open_gap(Gap::Reason reason, Column& member, const Node& value) {
  gap_ = {.reason = reason,
          .member = member.field,
          .value = &value,
          .leaf = gap_.leaf,
          .leaf_value = gap_.leaf_value};
  return false;
}

}  // namespace skippr

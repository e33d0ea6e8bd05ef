#include "decode/columns/row_writer.h"

#include <algorithm>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/text.h"
#include "decode/columns/number_widening.h"
#include "decode/values/convert.h"
#include "decode/values/dates.h"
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
    return value.is_null() || (!is_text && value.form == Form::kCell && is_null_word(value.text));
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

[[gnu::always_inline]] inline void append_long(Column& column, std::int64_t value) {
  constexpr std::int64_t kAlwaysExact = std::int64_t{1} << 53;
  if ((value > kAlwaysExact || value < -kAlwaysExact) && !fits_double(value)) [[unlikely]] {
    column.field->beyond_double = true;
  }
  column.buffer.append(value);
}

}  // namespace

Type sibling_type(const Field& member, const Node& value) {
  if (is_nested(value.kind())) return {Kind::kJson};
  std::string scratch;
  return interpret(value, member.spelling, scratch).type;
}

void RowWriter::follow(Field& root, bool reindex) {
  root_.stored = true;  // Rows with no value yet are still rows, unlike a column's `{}`.
  root_.follow(root, reindex);
  root_.full = false;  // A table's width has a limit of its own.
}

std::optional<Gap> RowWriter::write(const Node& record) {
  const std::int64_t cut_before = cut_times_;
  if (write_object(root_, record) == Outcome::kWritten) [[likely]] {
    ++rows_;
    return std::nullopt;
  }
  root_.truncate(rows_);
  cut_times_ = cut_before;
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

RowWriter::Outcome RowWriter::write_other(Column& column, const Node& value) {
  const Kind kind = column.type.kind;
  const bool null_word = is_nested(kind) && value.form == Form::kCell && is_null_word(value.text);
  if (value.is_null() || null_word) {
    column.buffer.pad_to(column.buffer.length() + 1);
    return Outcome::kWritten;
  }
  if (kind == Kind::kUntyped) {
    gap_ = {};
    return Outcome::kGap;
  }
  if (is_nested(kind)) {
    if (value.kind() != kind) return misfit(column, value);
    dropped_empty_containers_ |= !column.stored;
    return kind == Kind::kStruct ? write_object(column, value) : write_elements(column, value);
  }

  // Text that plainly spells the column's type need not go through every rule.
  if (value.form == Form::kString || value.form == Form::kCell) {
    const Spelling& spelling = column.field->spelling;
    Node read;
    if (kind == Kind::kTimestamp || kind == Kind::kTimestampTz) {
      if (spelling.date_format.empty() && read_iso_time(value.text, read) && read.kind() == kind) {
        column.buffer.append(read.integer);
        cut_times_ += read.lossy ? 1 : 0;
        return Outcome::kWritten;
      }
    } else if ((kind == Kind::kLong || kind == Kind::kDouble) && value.form == Form::kCell &&
               spelling.decimal_separator != ',' && read_number(value.text, read) &&
               read.kind() == kind) {
      return write_value(column, read);
    } else if (kind == Kind::kBoolean && value.form == Form::kCell) {
      if (const auto truth = read_boolean(value.text)) return write_value(column, *truth);
    }
  }
  return write_converted(column, value);
}

RowWriter::Outcome RowWriter::write_converted(Column& column, const Node& value) {
  const std::optional<Scalar> scalar = convert(value, *column.field, scratch_);
  if (!scalar) return misfit(column, value);
  ColumnBuffer& buffer = column.buffer;
  if (scalar->is_null) {
    buffer.pad_to(buffer.length() + 1);
    return Outcome::kWritten;
  }
  switch (column.type.kind) {
    case Kind::kBoolean: buffer.append(static_cast<std::uint8_t>(scalar->integer)); break;
    case Kind::kInt:
    case Kind::kDate: buffer.append(static_cast<std::int32_t>(scalar->integer)); break;
    case Kind::kLong: append_long(column, scalar->integer); break;
    case Kind::kFloat: buffer.append(static_cast<float>(scalar->real)); break;
    case Kind::kDouble: buffer.append(scalar->real); break;
    case Kind::kDecimal: buffer.append(scalar->unscaled); break;
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      buffer.append(scalar->integer);
      cut_times_ += scalar->lossy ? 1 : 0;
      return Outcome::kWritten;
    default: buffer.append_bytes(scalar->bytes);
  }
  return scalar->lossy ? Outcome::kRounded : Outcome::kWritten;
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

RowWriter::Outcome RowWriter::write_elements(Column& column, const Node& container) {
  Outcome result = Outcome::kWritten;
  std::size_t part = 0;  // A map's nodes go to its key and its value in turn.
  for (const Node& element : Children(container)) {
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

#include "decode/event_time.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/time.h"
#include "decode/trail.h"
#include "decode/values/convert.h"
#include "decode/values/notation.h"
#include "decode/values/render.h"
#include "schema/evolution.h"

namespace skippr {
namespace {

constexpr std::string_view kName = "_event_time";

/// Gives the column's name, yet stays apart from a source's own `_event_time`.
constexpr std::string_view kKey = "_event›time";

bool is_instant(Kind kind) { return is_temporal(kind) && kind != Kind::kTime; }

/// The time fields that have a type.
std::vector<Trail> find_sources(const Schema& schema, const TableRules& rules, bool flattened) {
  std::vector<Trail> sources;
  for (const Path& path : rules.layout.time_fields) {
    Trail trail = find_trail(schema, path, flattened);
    if (!trail.empty() && trail.back()->type.kind != Kind::kUntyped) {
      sources.push_back(std::move(trail));
    }
  }
  return sources;
}

bool needs_added_column(const std::vector<Trail>& sources, const TableRules& rules) {
  return !sources.empty() &&
         (rules.layout.time_fields.size() > 1 || !is_instant(sources[0].back()->type.kind));
}

/// A count below 10^11 is in seconds, which reaches the year 5138. Each further three digits mean
/// the next finer unit, down to nanoseconds.
std::optional<std::int64_t> from_epoch(const Node& number) {
  constexpr Int128 kSecondsLimit = Int128{100'000'000'000} * kMicrosPerSecond;
  constexpr Int128 kFinestUnit = 1'000'000'000;
  constexpr std::int64_t kYearOne = -719'162 * kMicrosPerDay;
  std::string scratch;
  const auto millionths = number.kind() == Kind::kLong
                              ? Scaled{Int128{number.integer} * kMicrosPerSecond}
                              : read_scaled(to_text(number, scratch), kMaxDecimalPrecision, 6);
  if (!millionths) return std::nullopt;
  const Int128 count = millionths->value;
  for (Int128 per_second = 1; per_second <= kFinestUnit; per_second *= 1000) {
    if ((count < 0 ? -count : count) >= kSecondsLimit * per_second) continue;
    const auto micros =
        static_cast<std::int64_t>((count / per_second) - (count % per_second < 0 ? 1 : 0));
    return micros < kYearOne ? std::nullopt : std::optional(micros);
  }
  return std::nullopt;
}

/// A time without an offset counts as UTC.
std::optional<std::int64_t> read_micros(const Node& value, const Field& field) {
  std::string scratch;
  const auto in_micros = [](Kind kind, std::int64_t ticks) -> std::optional<std::int64_t> {
    std::int64_t micros = 0;
    const std::int64_t per_tick = kind == Kind::kDate ? kMicrosPerDay : 1;
    return __builtin_mul_overflow(ticks, per_tick, &micros) ? std::nullopt : std::optional(micros);
  };
  if (is_instant(field.type.kind)) {
    const auto scalar = convert(value, field, scratch);
    return scalar ? in_micros(field.type.kind, scalar->integer) : std::nullopt;
  }
  // Any text may spell a date or a number here, as a CSV cell may anywhere.
  Node loose = value;
  if (value.kind() == Kind::kString && (value.form != Form::kCell || is_text_cell(value))) {
    set_cell(loose, value.text);
  }
  const Node read = interpret(loose, field.spelling, scratch);
  if (is_instant(read.kind())) return in_micros(read.kind(), read.integer);
  return is_number(read.kind()) ? from_epoch(read) : std::nullopt;
}

}  // namespace

const Field* event_time_column(const Schema& schema, const TableRules& rules, bool flattened) {
  const std::vector<Trail> sources = find_sources(schema, rules, flattened);
  if (sources.empty()) return nullptr;
  if (!needs_added_column(sources, rules)) return sources[0].back();
  const auto& columns = schema.root.children;
  const auto added = std::ranges::find_if(
      columns, [](const Field& column) { return std::ranges::contains(column.keys, kKey); });
  return added == columns.end() ? nullptr : &*added;
}

void add_event_time_column(Schema& schema, const TableRules& rules, bool flattened) {
  if (!needs_added_column(find_sources(schema, rules, flattened), rules)) return;
  Field* column = member_with_key(schema.root, kKey);
  if (column == nullptr) {
    column = &add_member(schema.root, Field{.name = std::string(kName),
                                            .type = Type{Kind::kTimestampTz},
                                            .keys = {std::string(kKey)}});
  }
  column->binding = Binding::kDeclared;
}

void EventTimeStamper::follow(const Schema& schema, const TableRules& rules, bool flattened) {
  sources_ = find_sources(schema, rules, flattened);
  if (!needs_added_column(sources_, rules)) sources_.clear();
}

std::expected<const Node*, Failure> EventTimeStamper::stamp(const Node& record) {
  tape_.clear();
  const std::size_t root = tape_.open({}, Kind::kStruct);
  // It goes first, so that a source's key of the same name finds the column taken.
  Node& time = tape_.add(kKey);
  for (const Trail& source : sources_) {
    const Node* value = find_value(record, source);
    // Even where the column keeps it as text, a null word is no time.
    if (value == nullptr || is_blank(*value)) continue;
    const auto micros = read_micros(*value, *source.back());
    if (!micros) {
      return std::unexpected(
          Failure{failure::kTypeMismatch,
                  fmt::format("{} is not a time, as batch_time_fields needs {} to be",
                              abbreviate(to_json(*value), 60), source.back()->name)});
    }
    time.type = {Kind::kTimestampTz};
    time.integer = *micros;
    break;
  }
  for (const Node& member : Children(record)) tape_.copy(member, member.key);
  tape_.close(root);
  return &tape_.root();
}

}  // namespace skippr

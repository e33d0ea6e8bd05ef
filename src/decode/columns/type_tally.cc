#include "decode/columns/type_tally.h"

#include <algorithm>
#include <numeric>

#include "decode/values/numbers.h"
#include "schema/evolution.h"

namespace skippr {

void TypeTally::add(const Node& value) {
  const Kind kind = value.kind();
  ++count_of(kind);
  if (kind != Kind::kInt && kind != Kind::kLong && kind != Kind::kDecimal) return;
  whole_digits_ = std::max(whole_digits_, whole_digits(value.type));
  scale_ = std::max<int>(scale_, value.type.scale);
  beyond_double_ |=
      kind == Kind::kDecimal ? value.form == Form::kLiteral : !fits_double(value.integer);
}

void TypeTally::add(const TypeTally& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  scale_ = std::max(scale_, other.scale_);
  beyond_double_ |= other.beyond_double_;
}

std::int64_t TypeTally::count(Kind first, Kind last) const {
  return std::accumulate(counts_.begin() + std::to_underlying(first),
                         counts_.begin() + std::to_underlying(last) + 1, std::int64_t{0});
}

Type TypeTally::choose_number() const {
  if (count(Kind::kFloat) == total()) return {Kind::kFloat};
  if (count(Kind::kFloat, Kind::kDouble) > 0) {
    return beyond_double_ ? kRoomyDecimal : Type{Kind::kDouble};
  }
  if (count(Kind::kDecimal) == 0) return {count(Kind::kLong) > 0 ? Kind::kLong : Kind::kInt};
  if (scale_ == 0 && count(Kind::kDecimal) < total()) return kBigInteger;
  return Type::decimal(std::min(whole_digits_ + scale_, kMaxDecimalPrecision), scale_);
}

Type TypeTally::choose(bool may_split) const {
  if (total() == 0) return {};
  if (has_only_numbers()) return choose_number();
  for (const Kind kind : {Kind::kBoolean, Kind::kTime, Kind::kBinary}) {
    if (count(kind) == total()) return {kind};
  }
  const std::int64_t zoned = count(Kind::kTimestampTz);
  const std::int64_t unzoned = count(Kind::kDate) + count(Kind::kTimestamp);
  if (may_split ? (zoned + unzoned) * 2 > total() : std::max(zoned, unzoned) == total()) {
    if (zoned >= unzoned) return {Kind::kTimestampTz};
    return {count(Kind::kTimestamp) > 0 ? Kind::kTimestamp : Kind::kDate};
  }
  return {count(Kind::kJson) > 0 && count(Kind::kString) == 0 ? Kind::kJson : Kind::kString};
}

}  // namespace skippr

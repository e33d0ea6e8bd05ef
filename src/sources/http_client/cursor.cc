#include "sources/http_client/cursor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <compare>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/time.h"
#include "decode/values/dates.h"
#include "decode/values/numbers.h"
#include "decode/values/render.h"

namespace skippr::http_client {
namespace {

constexpr std::size_t kHexDigits = 16;
constexpr int kScale = 12;
constexpr Int128 kOne = 1'000'000'000'000;
constexpr std::int64_t kSecondsPerDay = 86'400;
/// No time zone is further behind UTC.
constexpr std::int64_t kWestmostMicros = kMicrosPerDay / 2;

std::optional<Int128> as_number(std::string_view text) {
  Node number;
  if (!read_number(text, number)) return std::nullopt;
  const auto scaled = read_scaled(text, /*precision=*/38, kScale);
  return scaled ? std::optional(scaled->value) : std::nullopt;
}

std::optional<Int128> as_time(std::string_view text) {
  Node time;
  if (!read_iso_time(text, time)) return std::nullopt;
  return time.kind() == Kind::kDate ? time.integer * kMicrosPerDay : time.integer;
}

/// Two numbers and two ISO 8601 times compare as such, and anything else as text.
std::strong_ordering compare(std::string_view a, std::string_view b) {
  for (const auto read : {as_number, as_time}) {
    const std::optional<Int128> left = read(a);
    const std::optional<Int128> right = read(b);
    if (left && right) return *left <=> *right;
  }
  return a <=> b;
}

}  // namespace

std::string to_text(const std::multiset<std::uint64_t>& loaded) {
  return fmt::format("{:016x}", fmt::join(loaded, ""));
}

std::multiset<std::uint64_t> parse_loaded(std::string_view text) {
  std::multiset<std::uint64_t> loaded;
  for (; text.size() >= kHexDigits; text.remove_prefix(kHexDigits)) {
    std::uint64_t checksum = 0;
    std::from_chars(text.begin(), text.begin() + kHexDigits, checksum, 16);
    loaded.insert(loaded.end(), checksum);
  }
  return loaded;
}

Cursor::Cursor(Bookmark since, bool remembers)
    : since_(std::move(since)), remembers_(remembers), greatest_{since_.value} {
  if (!remembers) since_.loaded.clear();
  awaited_ = since_.loaded;
}

void Cursor::begin_page(std::int64_t asked_at) {
  if (pages_++ == 0) began_at_ = asked_at;
}

bool Cursor::is_recent(std::string_view value) const {
  if (Node time; read_iso_time(value, time)) {
    const std::int64_t end =
        time.kind() == Kind::kDate ? ((time.integer + 1) * kMicrosPerDay) - 1 : time.integer;
    // A time with no zone may be a local one. But none on the first page is from after it was read.
    const bool may_be_later = time.kind() != Kind::kTimestampTz && pages_ > 1;
    return end + (may_be_later ? kWestmostMicros : 0) >= began_at_ * kMicrosPerSecond;
  }
  // A number is taken for a time only if it falls in the coming day, in one of the usual units.
  const std::optional<Int128> number = as_number(value);
  return number &&
         std::ranges::any_of(std::array{1, 1'000, 1'000'000, 1'000'000'000}, [&](int unit) {
           const Int128 seconds = *number / kOne / unit;
           return seconds >= began_at_ && seconds < began_at_ + kSecondsPerDay;
         });
}

bool Cursor::admit(const Node& record, std::string_view value) {
  std::multiset<std::uint64_t>* kept_in = &beyond_;
  if (!value.empty() && !is_recent(value)) {
    const auto order =
        greatest_.value ? compare(value, *greatest_.value) : std::strong_ordering::greater;
    if (std::is_gt(order)) greatest_ = {std::string(value)};
    kept_in = std::is_lt(order) ? nullptr : &greatest_.loaded;
    has_met_older_ |=
        since_.value && std::is_lt(order) && std::is_lt(compare(value, *since_.value));
  }
  if (!remembers_ || (kept_in == nullptr && awaited_.empty())) return true;
  const std::uint64_t checksum = Checksum::of(to_json(record));
  if (kept_in != nullptr) kept_in->insert(checksum);
  return awaited_.extract(checksum).empty();
}

Bookmark Cursor::finish() const {
  Bookmark next = greatest_;
  next.loaded.insert_range(beyond_);
  if (next.value == since_.value) next.loaded.insert_range(awaited_);
  return next;
}

}  // namespace skippr::http_client

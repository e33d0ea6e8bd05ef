#include "sources/http_server/idempotency_keys.h"

#include <span>
#include <sstream>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/error.h"
#include "sources/http_server/digest.h"

namespace skippr::http_server {
namespace {

/// The number of the oldest entry. The others follow it without a gap.
const std::string kFirstKey = "idempotency:first";

std::string position_key(std::int64_t number) { return fmt::format("idempotency:{}", number); }

void scan(const std::string& text, auto&... fields) {
  std::istringstream stream(text);
  if ((stream >> ... >> fields)) return;
  throw Error(ErrorKind::kCorruptState, "the journal's idempotency keys are damaged",
              "Restore the pipeline's state from a backup, or run RESET PIPELINE.");
}

}  // namespace

RequestKey RequestKey::of(std::string_view key, std::string_view records) {
  const Digest digest = sha256(key);
  return {.key = fmt::format("{:02x}", fmt::join(std::span(digest).first(16), "")),
          .records = Checksum::of(records)};
}

IdempotencyKeys::IdempotencyKeys(const Intake& intake, Bounds bounds) : bounds_(bounds) {
  scan(intake.position(kFirstKey).value_or("0"), first_);
  while (const auto stored = intake.position(position_key(first_ + std::ssize(entries_)))) {
    RequestKey request_key;
    std::int64_t entered_ms = 0;
    scan(*stored, entered_ms, request_key.key, request_key.records);
    remember(request_key, entered_ms);
  }
}

IdempotencyKeys::Finding IdempotencyKeys::enter(const RequestKey& request_key,
                                                std::int64_t now_ms) {
  if (const auto known = records_by_key_.find(request_key.key); known != records_by_key_.end()) {
    return known->second == request_key.records ? Finding::kRepeat : Finding::kOtherRecords;
  }
  changes_[position_key(first_ + std::ssize(entries_))] =
      fmt::format("{} {} {}", now_ms, request_key.key, request_key.records);
  remember(request_key, now_ms);
  return Finding::kNew;
}

void IdempotencyKeys::remember(const RequestKey& request_key, std::int64_t entered_ms) {
  entries_.push_back({request_key.key, entered_ms});
  records_by_key_.emplace(request_key.key, request_key.records);
}

void IdempotencyKeys::take_back(std::int64_t count) {
  for (; count > 0; --count) {
    records_by_key_.erase(entries_.back().key);
    entries_.pop_back();
    changes_.erase(position_key(first_ + std::ssize(entries_)));
  }
}

void IdempotencyKeys::expire(std::int64_t now_ms) {
  const std::int64_t oldest_ms = now_ms - std::chrono::milliseconds(bounds_.age).count();
  while (!entries_.empty() &&
         (std::ssize(entries_) > bounds_.count || entries_.front().entered_ms < oldest_ms)) {
    records_by_key_.erase(entries_.front().key);
    entries_.pop_front();
    changes_[position_key(first_++)].clear();
    changes_[kFirstKey] = fmt::to_string(first_);
  }
}

Positions IdempotencyKeys::take_changes() { return std::exchange(changes_, {}); }

}  // namespace skippr::http_server

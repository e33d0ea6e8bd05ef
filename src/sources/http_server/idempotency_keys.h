#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "connector/intake.h"

namespace skippr::http_server {

/// What is kept of a request with an Idempotency-Key: digests of the key and of its records.
struct RequestKey {
  std::string key;
  std::uint64_t records = 0;

  static RequestKey of(std::string_view key, std::string_view records);
};

/// The keys of recent requests. They are stored as positions, so a key is durable exactly when its
/// rows are.
class IdempotencyKeys {
 public:
  enum class Finding : std::uint8_t { kNew, kRepeat, kOtherRecords };

  struct Bounds {
    std::int64_t count = 0;
    std::chrono::seconds age{};
  };

  /// Takes up the keys that earlier runs stored.
  IdempotencyKeys(const Intake& intake, Bounds bounds);

  /// Remembers the key if it is new.
  Finding enter(const RequestKey& request_key, std::int64_t now_ms);

  /// Forgets the `count` keys that were entered last, none of which may have been settled.
  void take_back(std::int64_t count);

  /// Forgets the keys that are out of bounds.
  void expire(std::int64_t now_ms);

  /// What has changed since the last call, to be settled with the rows.
  Positions take_changes();

 private:
  struct Entry {
    std::string key;
    std::int64_t entered_ms = 0;
  };

  void remember(const RequestKey& request_key, std::int64_t entered_ms);

  Bounds bounds_;
  /// Oldest first, and numbered on from `first_`.
  std::deque<Entry> entries_;
  std::int64_t first_ = 0;
  std::unordered_map<std::string, std::uint64_t> records_by_key_;
  Positions changes_;
};

}  // namespace skippr::http_server

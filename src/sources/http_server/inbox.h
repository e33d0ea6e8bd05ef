#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sources/http_server/body.h"
#include "sources/http_server/idempotency_keys.h"

namespace skippr::http_server {

enum class Verdict : std::uint8_t {
  kStored,
  kStoredBefore,  ///< By a request with the same key and records.
  kKeyInUse,      ///< By a request with other records.
  kUnfit,         ///< A record does not fit its table, and no deadletter sink would keep it.
  kQueueFull,
  kHeldBack,
  kDropped,  ///< The subscription ended first. It may have been stored all the same.
};

struct Ruling {
  Verdict verdict = Verdict::kDropped;
  /// For kUnfit: which record, and why.
  std::string cause;
};

/// A request that waits for its ruling. One that is destroyed without gets kDropped.
struct Posting {
  Records records;
  std::optional<RequestKey> request_key;
  std::promise<Ruling> ruling;
};

/// Carries requests from the connections' threads to the one that pumps.
class Inbox {
 public:
  /// One request always fits in an empty inbox.
  explicit Inbox(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  std::future<Ruling> submit(Records records, std::optional<RequestKey> request_key);

  /// Everything that has come, after waiting up to `poll_timeout` for anything.
  std::vector<Posting> take(std::chrono::milliseconds poll_timeout);

  /// Gives this verdict to all who wait here, and to all who come before the next take().
  void refuse(Verdict verdict);

 private:
  std::size_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Posting> postings_;
  std::size_t bytes_ = 0;
  std::optional<Verdict> refusal_;
};

}  // namespace skippr::http_server

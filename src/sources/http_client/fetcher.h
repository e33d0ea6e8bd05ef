#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "base/log.h"
#include "base/sleep.h"
#include "sources/http_client/settings.h"

namespace skippr::http_client {

struct Fetched {
  /// Where the redirects ended.
  std::string url;
  http::Response response;
  /// No later than when the server began on it, by its clock or by ours. In whole seconds.
  std::int64_t asked_at = 0;
};

/// Asks for pages, and decides what to send where and when. It outlives a scrape, so that a
/// Retry-After also holds for the next. Its errors show no more of a URL than its origin,
/// and no secret of a reply.
class Fetcher {
 public:
  /// `settings` must outlive it.
  Fetcher(const Settings& settings, Logger log, std::stop_token stop);

  /// A successful reply, or nothing if the caller should ask again: either the time for the next
  /// attempt did not come within `poll_timeout`, or it failed and another is allowed.
  std::optional<Fetched> fetch(const std::string& url, std::chrono::milliseconds poll_timeout);

 private:
  using Clock = std::chrono::steady_clock;

  Fetched follow_redirects(std::string url);
  Error describe(const Fetched& refusal) const;
  void retry_or_throw(const Error& failure, std::chrono::seconds asked_wait);
  void forget_failures();

  const Settings& settings_;
  Logger log_;
  std::stop_token stop_;
  http::Client client_;
  Clock::time_point not_before_;
  std::int64_t failures_ = 0;
  Backoff backoff_;
};

}  // namespace skippr::http_client

#include "sources/http_client/fetcher.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <utility>

#include <curl/curl.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "base/time.h"
#include "sources/http_client/url.h"

namespace skippr::http_client {
namespace {

using std::chrono::seconds;

constexpr int kMostRedirects = 10;
constexpr std::array kRedirects = {301, 302, 303, 307, 308};
/// A scrape fails rather than wait longer than this, and no server silences us for over a day.
constexpr seconds kLongestWait{900};
constexpr std::int64_t kLongestRetryAfter = 86'400;

constexpr int kAccepted = 202;

bool may_pass(const http::Response& response) {
  const int status = response.status;
  // Some APIs answer 403 to a client that is over its quota.
  return status == kAccepted || status == 408 || status == 429 || status >= 500 ||
         response.header("Retry-After") || response.header("X-RateLimit-Remaining") == "0";
}

/// The header has either seconds or a date. Zero if it is missing or makes no sense.
seconds retry_after(const http::Response& response) {
  const std::string text = response.header("Retry-After").value_or("0");
  const char* end = text.data() + text.size();
  std::int64_t wait = 0;
  if (std::from_chars(text.data(), end, wait).ptr != end) {
    wait = curl_getdate(text.c_str(), nullptr) - std::time(nullptr);
  }
  return seconds(std::clamp<std::int64_t>(wait, 0, kLongestRetryAfter));
}

/// A server's Date is of some moment while the request was under way.
std::int64_t start_of(const http::Response& response, std::int64_t sent_micros) {
  const std::int64_t date = curl_getdate(response.header("Date").value_or("").c_str(), nullptr);
  const std::int64_t by_server = (date * kMicrosPerSecond) - (now_micros() - sent_micros);
  return (date < 0 ? sent_micros : std::min(sent_micros, by_server)) / kMicrosPerSecond;
}

}  // namespace

Fetcher::Fetcher(const Settings& settings, Logger log, std::stop_token stop)
    : settings_(settings), log_(std::move(log)), stop_(std::move(stop)) {}

std::optional<Fetched> Fetcher::fetch(const std::string& url,
                                      std::chrono::milliseconds poll_timeout) {
  if (const Clock::duration wait = not_before_ - Clock::now(); wait > Clock::duration::zero()) {
    sleep_unless_stopped(std::min<Clock::duration>(wait, poll_timeout), stop_);
    throw_if_stopped(stop_);
    return std::nullopt;
  }
  Fetched fetched;
  try {
    fetched = follow_redirects(url);
  } catch (const Error& error) {
    retry_or_throw(error, seconds(0));
    return std::nullopt;
  }
  const bool is_pending = fetched.response.status == kAccepted && settings_.follows("202");
  if (!fetched.response.ok() || is_pending) {
    retry_or_throw(describe(fetched), retry_after(fetched.response));
    return std::nullopt;
  }
  forget_failures();
  return fetched;
}

Fetched Fetcher::follow_redirects(std::string url) {
  http::Request request = settings_.request;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    std::optional<std::string> encrypted = keep_encrypted(settings_.request.url, url);
    if (!encrypted) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the server leads on to {}, where the records would come in clear "
                              "text",
                              http::origin(url).value()),
                  "If that is what you want, put that origin in `url`.");
    }
    url = std::move(*encrypted);
    const bool is_home = is_same_origin(url, settings_.request.url);
    if (!is_home && !request.body.empty()) {
      throw Error(ErrorKind::kConfig,
                  fmt::format("the server wants the request's body sent on to {}, another origin",
                              http::origin(url).value()),
                  "If you trust that origin, put it in `url`.");
    }
    request.url = url;
    request.headers = is_home ? settings_.request.headers : http::Headers();
    const std::int64_t sent_micros = now_micros();
    http::Response response = client_.send(request, stop_);
    const std::optional<std::string> location = response.header("Location");
    if (!location || !std::ranges::contains(kRedirects, response.status)) {
      const std::int64_t asked_at = start_of(response, sent_micros);
      return {std::move(url), std::move(response), asked_at};
    }
    if (response.status == 303) {
      request.method = "GET";
      request.body.clear();
    }
    std::optional<std::string> target = resolve(url, *location);
    if (!target) throw Error(ErrorKind::kSource, "a redirect leads to no http or https URL");
    url = std::move(*target);
  }
  throw Error(ErrorKind::kSource, fmt::format("more than {} redirects in a row", kMostRedirects),
              "Put the address where they should end in `url`.");
}

Error Fetcher::describe(const Fetched& refusal) const {
  const int status = refusal.response.status;
  std::string message =
      fmt::format("{} answered with status {}", http::origin(refusal.url).value(), status);
  // Markup is a web page, whose start says nothing.
  if (const std::string_view body = trim(refusal.response.body);
      !body.empty() && !body.starts_with('<')) {
    message += fmt::format(" ({})", settings_.secrets.quote(body));
  }
  if (status == kAccepted) {
    return {ErrorKind::kRetryable, message + ", so its records are not ready",
            "Sync again later, or raise max_attempts. If such a reply does have the records, set "
            "`ignored_hints: ['202']`."};
  }
  if (may_pass(refusal.response)) {
    return {ErrorKind::kRetryable, message, "Sync again later, or raise max_attempts."};
  }
  if (!is_same_origin(refusal.url, settings_.request.url)) {
    return {ErrorKind::kConfig, message,
            "`auth` and `headers` go only to the origin of `url`. If you trust this one, put it "
            "there."};
  }
  return {ErrorKind::kConfig, message,
          status == 401 || status == 403
              ? "Check `auth` and `headers`."
              : "Check `url`, `method`, `body` and `pagination` against the API's manual."};
}

void Fetcher::retry_or_throw(const Error& failure, seconds asked_wait) {
  const auto wait = std::max<std::chrono::milliseconds>(asked_wait, backoff_.next());
  not_before_ = Clock::now() + wait;
  const bool retries = failure.kind() == ErrorKind::kRetryable &&
                       ++failures_ < settings_.max_attempts && wait <= kLongestWait;
  if (retries) {
    log_.warn("{}; trying again in {} s", failure.message(), wait.count() / 1000.0);
    return;
  }
  forget_failures();
  if (wait <= kLongestWait) throw Error(failure);
  throw Error(
      failure.kind(),
      fmt::format("{}, and asked for a pause of {} s", failure.message(), asked_wait.count()),
      "Sync again after that.");
}

void Fetcher::forget_failures() {
  failures_ = 0;
  backoff_.reset();
}

}  // namespace skippr::http_client

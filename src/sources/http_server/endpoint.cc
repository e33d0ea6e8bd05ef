#include "sources/http_server/endpoint.h"

#include <future>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <openssl/crypto.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::http_server {
namespace {

constexpr std::string_view kKeyHeader = "Idempotency-Key";

http::Response refusal(int status, std::string_view reason, http::Headers headers = {}) {
  return {.status = status, .headers = std::move(headers), .body = fmt::format("{}\n", reason)};
}

http::Response reply_to(const Ruling& ruling, std::int64_t records) {
  http::Response stored{.status = 200,
                        .headers = {{"Content-Type", "application/json"}},
                        .body = fmt::format("{{\"records\":{}}}\n", records)};
  switch (ruling.verdict) {
    case Verdict::kStored: return stored;
    case Verdict::kStoredBefore:
      stored.headers.emplace_back("Idempotent-Replayed", "true");
      return stored;
    case Verdict::kKeyInUse: return refusal(422, "this Idempotency-Key came with other records");
    case Verdict::kUnfit: return refusal(422, ruling.cause + "; nothing was stored");
    case Verdict::kQueueFull:
      return refusal(429, "too many records are waiting; send these again", {{"Retry-After", "1"}});
    case Verdict::kHeldBack:
      return refusal(503, "the disk is full; send these records again", {{"Retry-After", "5"}});
    case Verdict::kDropped: break;
  }
  return refusal(503, "the sync stopped before it could confirm these records; send them again",
                 {{"Retry-After", "1"}});
}

Ruling wait_for(std::future<Ruling> ruling) {
  try {
    return ruling.get();
  } catch (const std::future_error&) {
    return {Verdict::kDropped};
  }
}

std::string encoding_of(const http::Incoming& request) {
  return ascii_lower(request.header("Content-Encoding").value_or("identity"));
}

}  // namespace

Endpoint::Endpoint(EndpointRules rules, Inbox& inbox) : rules_(std::move(rules)), inbox_(inbox) {}

bool Endpoint::is_authorized(const http::Incoming& request) const {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string value = request.header("Authorization").value_or("");
  if (!equals_ignoring_case(value.substr(0, kScheme.size()), kScheme)) return false;
  // Digests have one length, so the time taken tells nothing of the token's either.
  const Digest offered = sha256(trim(std::string_view(value).substr(kScheme.size())));
  return CRYPTO_memcmp(offered.data(), rules_.token->data(), offered.size()) == 0;
}

std::optional<http::Response> Endpoint::screen(const http::Incoming& request) const {
  if (rules_.token && !is_authorized(request)) {
    return refusal(401, "the bearer token is missing or wrong", {{"WWW-Authenticate", "Bearer"}});
  }
  // Any page that is open in a browser on this machine can post to loopback.
  if (!rules_.token && request.header("Origin")) {
    return refusal(403, "web pages may not post to a source that has no auth_token");
  }
  if (request.path != rules_.path) return refusal(404, "nothing is served at this path");
  if (request.method != "POST") return refusal(405, "send records by POST", {{"Allow", "POST"}});
  if (const std::string encoding = encoding_of(request);
      encoding != "identity" && encoding != "gzip") {
    return refusal(415, "the only Content-Encoding taken is gzip", {{"Accept-Encoding", "gzip"}});
  }
  if (request.header(kKeyHeader) == "") return refusal(400, "the Idempotency-Key is empty");
  return std::nullopt;
}

http::Response Endpoint::receive(http::Incoming request) {
  const auto release = [](auto* semaphore) { semaphore->release(); };
  unpackers_.acquire();
  std::unique_ptr<std::counting_semaphore<>, decltype(release)> turn(&unpackers_);
  Records records;
  try {
    std::optional<std::string> body = std::move(request.body);
    if (encoding_of(request) == "gzip") body = gunzip(*body, rules_.max_body_bytes);
    if (!body) {
      return refusal(413,
                     fmt::format("the body inflates to more than {} bytes", rules_.max_body_bytes));
    }
    records = read_records(std::move(*body));
  } catch (const Error& error) {
    return refusal(400, error.message() + "; nothing was stored");
  }
  std::optional<RequestKey> request_key;
  if (const auto key = request.header(kKeyHeader))
    request_key = RequestKey::of(*key, records.lines);
  const std::int64_t count = records.count;
  std::future<Ruling> ruling = inbox_.submit(std::move(records), std::move(request_key));
  turn.reset();
  return reply_to(wait_for(std::move(ruling)), count);
}

}  // namespace skippr::http_server

#include "iceberg/catalogs/rest_session.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "iceberg/catalogs/reply_json.h"

namespace skippr::iceberg {
namespace {

constexpr std::size_t kLongestReason = 400;

bool asks_to_sign_in(int status) { return status == 401 || status == 419; }

std::string client_secret(const std::string& credential) {
  return credential.substr(credential.find(':') + 1);
}

void redact(std::string& text, const std::string& secret) {
  constexpr std::string_view kMask = "***";
  if (secret.empty()) return;
  for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += kMask.size()) {
    text.replace(at, secret.size(), kMask);
  }
}

std::pair<ErrorKind, const char*> kind_and_hint(int status) {
  using enum ErrorKind;
  if (asks_to_sign_in(status)) return {kConfig, "Check the sink's `token` or `credential`."};
  if (status == 403) return {kConfig, "Grant this principal read and write on the namespace."};
  if (status == 429) return {kRetryable, "The catalog is throttling requests. Run again later."};
  if (status == 408 || status >= 500) return {kRetryable, "Run again once the catalog is well."};
  if (status < 400) return {kConfig, "Redirects are not followed. Give the final address."};
  return {kConfig, "Check the sink's `uri` (without /v1), `warehouse` and `table_namespace`."};
}

}  // namespace

RestSession::RestSession(RestAddress address, std::stop_token stop)
    : address_(std::move(address)), stop_(std::move(stop)), token_(address_.token) {
  if (address_.token_uri.empty()) address_.token_uri = address_.uri + "/v1/oauth/tokens";
}

http::Response RestSession::send(http::Request request) {
  request.url = address_.uri + "/v1/" + request.url;
  const auto send_once = [&] {
    request.headers = {{"Content-Type", "application/json"}};
    if (const std::string bearer = token(); !bearer.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + bearer);
    }
    return http::send(request, stop_);
  };
  http::Response response = send_once();
  if (!asks_to_sign_in(response.status) || address_.credential.empty()) return response;
  {
    const std::lock_guard lock(mutex_);
    token_.clear();
  }
  return send_once();
}

Error RestSession::refusal(const http::Response& response, std::string_view action) {
  const Json reply = parse_reply(response.body);
  std::string reason = text_at(reply, "/error/message");
  if (reason.empty()) reason = text_at(reply, "/error_description");  // OAuth's forms.
  if (reason.empty()) reason = text_at(reply, "/error");
  redact(reason, client_secret(address_.credential));
  redact(reason, http::escape(client_secret(address_.credential)));
  {
    const std::lock_guard lock(mutex_);
    redact(reason, token_);
  }
  const auto [kind, hint] = kind_and_hint(response.status);
  return {kind,
          fmt::format("the catalog at {}: cannot {}: HTTP {}{}{}",
                      http::origin(address_.uri).value_or(""), action, response.status,
                      reason.empty() ? "" : ": ", abbreviate(printable(reason), kLongestReason)),
          hint};
}

std::string RestSession::token() {
  std::unique_lock lock(mutex_);
  if (!token_.empty() || address_.credential.empty()) return token_;
  lock.unlock();
  std::string fetched = fetch_token();
  lock.lock();
  return token_ = std::move(fetched);
}

std::string RestSession::fetch_token() {
  const std::string& credential = address_.credential;
  std::string form =
      fmt::format("grant_type=client_credentials&scope={}&client_secret={}",
                  http::escape(address_.scope), http::escape(client_secret(credential)));
  if (const std::size_t colon = credential.find(':'); colon != std::string::npos) {
    form += "&client_id=" + http::escape(credential.substr(0, colon));
  }
  const http::Request request{.method = "POST",
                              .url = address_.token_uri,
                              .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                              .body = std::move(form)};
  const http::Response response = http::send(request, stop_);
  std::string fetched = text_at(parse_reply(response.body), "/access_token");
  if (response.ok() && !fetched.empty()) return fetched;
  const Error error = refusal(response, "get a token");
  if (error.kind() != ErrorKind::kConfig) throw Error(error);
  throw Error(error.kind(), error.message(),
              "Check the sink's `credential` (client_id:client_secret), `scope` and `token_uri`.");
}

}  // namespace skippr::iceberg

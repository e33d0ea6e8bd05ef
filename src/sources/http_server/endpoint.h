#pragma once

#include <cstddef>
#include <optional>
#include <semaphore>
#include <string>

#include "net/http/server.h"
#include "sources/http_server/digest.h"
#include "sources/http_server/inbox.h"

namespace skippr::http_server {

struct EndpointRules {
  std::string path;
  /// Of the bearer token, if one is required.
  std::optional<Digest> token;
  /// Also of what a compressed body inflates to.
  std::size_t max_body_bytes = 0;
};

/// What senders see: it turns their requests into postings, and verdicts into replies. Thread-safe.
class Endpoint {
 public:
  /// `inbox` must outlive it.
  Endpoint(EndpointRules rules, Inbox& inbox);

  /// The refusal of a request whose head alone rules it out.
  std::optional<http::Response> screen(const http::Incoming& request) const;

  /// For a request that passed screen(). Waits for its verdict.
  http::Response receive(http::Incoming request);

 private:
  bool is_authorized(const http::Incoming& request) const;

  EndpointRules rules_;
  Inbox& inbox_;
  /// Small bodies may inflate to large ones, so only a few are unpacked at a time.
  std::counting_semaphore<> unpackers_{4};
};

}  // namespace skippr::http_server

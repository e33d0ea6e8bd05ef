#pragma once

#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "net/http/client.h"

namespace skippr::iceberg {

/// Where a REST catalog is and how to sign in. All but `uri` may be empty.
struct RestAddress {
  std::string uri;        ///< Without `/v1`, or a slash at its end.
  std::string warehouse;  ///< As the catalog names it.
  std::string token;
  std::string credential;  ///< "client_id:client_secret", or the secret alone.
  std::string scope;
  std::string token_uri;  ///< Where `credential` is traded for a token; by default, the catalog.
};

/// Requests to a REST catalog, signed in. Thread-safe.
class RestSession {
 public:
  RestSession(RestAddress address, std::stop_token stop);

  const RestAddress& address() const { return address_; }

  /// `request.url` is what follows `/v1/`. It is sent a second time only if the catalog turned it
  /// away for an expired token. Throws as http::send() does.
  http::Response send(http::Request request);

  /// The Error for a reply that is no success, as "... cannot <action>: ...", without our secrets.
  Error refusal(const http::Response& response, std::string_view action);

 private:
  std::string token();
  std::string fetch_token();

  RestAddress address_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::string token_;
};

}  // namespace skippr::iceberg

#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/http/client.h"

namespace skippr::http {

/// Where a server listens.
struct Address {
  /// An IP address, without brackets.
  std::string host;
  /// 0 asks for any free one.
  int port = 0;

  /// Reads "127.0.0.1:8080", "[::1]:8080" or "localhost:8080". No other name is taken, since what
  /// it stands for could change.
  static std::optional<Address> parse(std::string_view text);

  /// Whether only this machine can reach it.
  bool is_loopback() const;

  std::string to_string() const;
};

/// A request, as a server sees it.
struct Incoming {
  std::string method;
  /// Unescaped, and without the query.
  std::string path;
  /// With their values as they were sent.
  Headers headers;
  /// Of a POST or PUT. Any Content-Encoding is still on it.
  std::string body;

  /// The first header of that name, in any case.
  std::optional<std::string> header(std::string_view name) const;
};

/// PEM files.
struct TlsFiles {
  std::filesystem::path certificate_chain;
  std::filesystem::path private_key;
};

struct ServerSettings {
  Address address;
  std::optional<TlsFiles> tls;
  /// A larger body gets 413.
  std::size_t max_body_bytes = 0;
  /// May answer a request before its body is taken in.
  std::function<std::optional<Response>(const Incoming&)> screen;
};

/// Serves HTTP/1.1 for as long as it lives. Each connection has a thread, so a handler may wait,
/// and is called from many threads at once. One that throws answers 500.
class Server {
 public:
  using Handler = std::function<Response(Incoming)>;

  /// Listens from now on. Throws kConfig if the TLS files are unusable, or the address cannot be
  /// had. A port is never shared.
  Server(ServerSettings settings, Handler handler);

  /// Waits for the handlers that are running, and sends their replies.
  ~Server();

  /// With the port that it got.
  const Address& address() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace skippr::http

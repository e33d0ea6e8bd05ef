#include "net/http/server.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <list>
#include <semaphore>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

// The library undoes percent escapes in the values of headers, which HTTP gives no such meaning,
// and has no setting against it. Its parser of headers finds this function before its own.
namespace httplib::detail {
inline std::string decode_path_component(const std::string& value) { return value; }
}  // namespace httplib::detail

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 100'000
#include <httplib.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::http {
namespace {

/// Well below the usual limit on open files, which the rest of the process needs too.
constexpr std::ptrdiff_t kMostConnections = 256;
constexpr std::size_t kRequestsPerConnection = 1000;
constexpr std::chrono::seconds kIdleTimeout{15};
/// This much of an oversized body is read and dropped: most senders listen only once they are done.
constexpr std::size_t kMostExcessBytes = 64 << 20;
/// All bodies together may take this much memory, or that of four of the largest.
constexpr std::size_t kLeastHeldBytes = 64 << 20;

/// One request's part of the memory for bodies.
class Allowance {
 public:
  Allowance(std::atomic<std::size_t>& total, std::size_t limit) : total_(total), limit_(limit) {}
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() { give_up(); }

  /// False if that takes the total past its limit.
  bool grow(std::size_t bytes) {
    own_ += bytes;
    return (total_ += bytes) <= limit_;
  }

  void give_up() { total_ -= std::exchange(own_, 0); }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t limit_;
  std::size_t own_ = 0;
};

/// A thread for each connection. The library's pool can leave a new connection queued behind one
/// that is kept alive.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    vacancies_.acquire();
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    std::unique_ptr<Vacancies, Release> place(&vacancies_);
    try {
      threads_.push_back(std::async(
          std::launch::async, [serve = std::move(serve)](auto /*place*/) { serve(); },
          std::move(place)));
    } catch (const std::system_error&) {
      return false;
    }
    return true;
  }

  void shutdown() override { threads_.clear(); }

 private:
  using Vacancies = std::counting_semaphore<kMostConnections>;
  struct Release {
    void operator()(Vacancies* vacancies) const { vacancies->release(); }
  };

  Vacancies vacancies_{kMostConnections};
  std::list<std::future<void>> threads_;
};

/// Says what is wrong with the files, if anything is.
std::optional<std::string> load_identity(SSL_CTX* context, const TlsFiles& files) {
  // Left alone, OpenSSL asks for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate_chain.c_str()) != 1) {
    return fmt::format("cannot read a certificate from {}", files.certificate_chain.string());
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.private_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return fmt::format("cannot read the certificate's key from {}", files.private_key.string());
  }
  return std::nullopt;
}

std::unique_ptr<httplib::Server> make_library_server(const std::optional<TlsFiles>& tls) {
  // The library has the whole process ignore SIGPIPE. Our threads block it instead.
  struct sigaction disposition{};
  ::sigaction(SIGPIPE, nullptr, &disposition);
  std::optional<std::string> fault;
  auto server = !tls ? std::make_unique<httplib::Server>()
                     : std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
                         fault = load_identity(static_cast<SSL_CTX*>(context), *tls);
                         return !fault;
                       });
  ::sigaction(SIGPIPE, &disposition, nullptr);
  if (!server->is_valid()) {
    ERR_clear_error();
    throw Error(ErrorKind::kConfig, fault.value_or("cannot set up TLS"),
                "Give a certificate and its key as PEM files, the key without a passphrase.");
  }
  return server;
}

/// Threads inherit this from the one that starts them.
void block_broken_pipe_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/// Copies all but the body, and removes what would make the library act by itself: it would parse
/// forms, cut replies to ranges, and take a gzip stream that breaks off for a whole one.
Incoming take_head(const httplib::Request& request) {
  Incoming incoming{.method = request.method,
                    .path = request.path,
                    .headers = Headers(request.headers.begin(), request.headers.end())};
  auto& original = const_cast<httplib::Request&>(request);
  original.headers.erase("Content-Encoding");
  original.headers.erase("Content-Type");
  original.ranges.clear();
  return incoming;
}

Response ask_for_retry(int status, std::string reason) {
  return {.status = status, .headers = {{"Retry-After", "1"}}, .body = std::move(reason)};
}

void fill(httplib::Response& out, Response response) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  out.body = std::move(response.body);
}

}  // namespace

class Server::Listener {
 public:
  Listener(ServerSettings settings, Handler handler)
      : settings_(std::move(settings)),
        handler_(std::move(handler)),
        server_(make_library_server(settings_.tls)) {
    configure();
    route();
    bind();
    thread_ = std::jthread([this] {
      block_broken_pipe_signal();
      server_->listen_after_bind();
    });
    server_->wait_until_ready();
  }

  ~Listener() {
    is_stopping_ = true;
    server_->stop();
  }

  const Address& address() const { return settings_.address; }

 private:
  void configure() {
    server_->new_task_queue = [] { return new ConnectionThreads; };
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(kRequestsPerConnection);
    server_->set_keep_alive_timeout(kIdleTimeout);
    server_->set_payload_max_length(settings_.max_body_bytes + kMostExcessBytes);
    // The default is SO_REUSEPORT, under which a second server silently gets half the requests.
    server_->set_socket_options([](int socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
  }

  void route() {
    server_->set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      using enum httplib::Server::HandlerResponse;
      if (in.method == "POST" || in.method == "PUT") return Unhandled;
      fill(out, answer(take_head(in), nullptr));
      return Handled;
    });
    const auto with_body = [this](const httplib::Request& in, httplib::Response& out,
                                  const httplib::ContentReader& reader) {
      fill(out, answer(take_head(in), &reader));
    };
    server_->Post("[^]*", with_body).Put("[^]*", with_body);
  }

  void bind() {
    Address& address = settings_.address;
    const bool is_bound = address.port == 0
                              ? (address.port = server_->bind_to_any_port(address.host)) > 0
                              : server_->bind_to_port(address.host, address.port);
    if (is_bound) return;
    const int reason = errno;
    throw Error(ErrorKind::kConfig,
                fmt::format("cannot listen on {}: {}", address.to_string(),
                            std::generic_category().message(reason)),
                reason == EADDRINUSE ? "Stop the program that has this port, or choose another."
                                     : "Use an address of this machine, and a port above 1023.");
  }

  Response answer(Incoming request, const httplib::ContentReader* reader) {
    if (is_stopping_) return ask_for_retry(503, "the server is stopping\n");
    if (settings_.screen) {
      if (std::optional<Response> early = settings_.screen(request)) return std::move(*early);
    }
    Allowance allowance(bytes_held_, std::max(kLeastHeldBytes, 4 * settings_.max_body_bytes));
    if (reader != nullptr) {
      if (auto refusal = read_body(*reader, allowance, request.body)) return std::move(*refusal);
    }
    return handler_(std::move(request));
  }

  /// Returns the refusal of a body that cannot be kept.
  std::optional<Response> read_body(const httplib::ContentReader& reader, Allowance& allowance,
                                    std::string& body) const {
    std::optional<Response> refusal;
    const bool is_whole = reader([&](const char* bytes, std::size_t count) {
      if (refusal) return true;
      if (body.size() + count > settings_.max_body_bytes) {
        refusal = Response{
            .status = 413,
            .body = fmt::format("the body is larger than {} bytes\n", settings_.max_body_bytes)};
      } else if (!allowance.grow(count)) {
        refusal = ask_for_retry(429, "too many large requests at once\n");
      } else {
        body.append(bytes, count);
      }
      if (refusal) {
        std::string().swap(body);
        allowance.give_up();
      }
      return true;
    });
    if (!is_whole && !refusal) return Response{.status = 400, .body = "the body broke off\n"};
    return refusal;
  }

  ServerSettings settings_;
  Handler handler_;
  std::unique_ptr<httplib::Server> server_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<std::size_t> bytes_held_ = 0;
  std::jthread thread_;
};

std::optional<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.contains('\0')) return std::nullopt;
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;

  std::string name(text.substr(0, colon));
  if (equals_ignoring_case(name, "localhost")) name = "127.0.0.1";
  const bool is_v6 = name.starts_with('[') && name.ends_with(']');
  if (is_v6) name = name.substr(1, name.size() - 2);
  in6_addr bits{};
  if (::inet_pton(is_v6 ? AF_INET6 : AF_INET, name.c_str(), &bits) != 1) return std::nullopt;
  return Address{.host = std::move(name), .port = number};
}

bool Address::is_loopback() const {
  in6_addr bits{};
  if (::inet_pton(AF_INET6, host.c_str(), &bits) == 1) return IN6_IS_ADDR_LOOPBACK(&bits);
  return host.starts_with("127.");
}

std::string Address::to_string() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::optional<std::string> Incoming::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

Server::Server(ServerSettings settings, Handler handler)
    : listener_(std::make_unique<Listener>(std::move(settings), std::move(handler))) {}

Server::~Server() = default;

const Address& Server::address() const { return listener_->address(); }

}  // namespace skippr::http

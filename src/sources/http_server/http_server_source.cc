#include "sources/http_server/http_server_source.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/time.h"
#include "connector/stream_source.h"
#include "sources/http_server/endpoint.h"

namespace skippr {
namespace http_server {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;

struct Settings {
  std::string stream;
  http::Address address;
  std::optional<http::TlsFiles> tls;
  EndpointRules rules;
  std::size_t max_queue_bytes = 0;
  IdempotencyKeys::Bounds keys;

  std::string url(const http::Address& at) const {
    return fmt::format("{}://{}", tls ? "https" : "http", at.to_string());
  }
};

/// Whatever came during one commit goes into the next, and is answered when that is durable.
class Listening final : public Subscription {
 public:
  Listening(const Settings& settings, Intake& intake)
      : intake_(intake),
        keys_(intake, settings.keys),
        inbox_(settings.max_queue_bytes),
        endpoint_(settings.rules, inbox_),
        origin_{.stream = settings.stream, .uri = settings.url(settings.address)},
        server_(http::ServerSettings{.address = settings.address,
                                     .tls = settings.tls,
                                     .max_body_bytes = settings.rules.max_body_bytes,
                                     .screen = std::bind_front(&Endpoint::screen, &endpoint_)},
                std::bind_front(&Endpoint::receive, &endpoint_)) {}

  /// The server waits for its senders to be answered.
  ~Listening() override {
    inbox_.refuse(Verdict::kDropped);
    unanswered_.clear();
  }

  const http::Address& address() const { return server_.address(); }

  Flow pump(std::chrono::milliseconds poll_timeout) override {
    std::vector<Posting> postings = inbox_.take(poll_timeout);
    if (postings.empty()) return Flow::kCaughtUp;
    const std::int64_t now = now_millis();
    keys_.expire(now);
    store(postings, now);
    return Flow::kCaughtUp;
  }

  /// A repeat waits for this too, since its original may be in the same commit.
  void acknowledge() override {
    for (auto& [promise, ruling] : std::exchange(unanswered_, {})) promise.set_value(ruling);
  }

  void hold_back() override { inbox_.refuse(Verdict::kHeldBack); }

 private:
  /// Settles the requests that fit their tables, in order, and finds the others by halving.
  void store(std::span<Posting> postings, std::int64_t now) {
    const std::vector<Verdict> verdicts = offer(postings, now);
    const std::optional<std::string> discard = intake_.find_discard();
    if (!discard) {
      keys_.expire(now);
      intake_.settle(keys_.take_changes());
      for (auto&& [posting, verdict] : std::views::zip(postings, verdicts)) {
        unanswered_.emplace_back(std::move(posting.ruling), Ruling{verdict});
      }
      return;
    }
    intake_.discard();
    keys_.take_back(
        std::ranges::count_if(std::views::zip(postings, verdicts), [](const auto& both) {
          const auto& [posting, verdict] = both;
          return posting.request_key && verdict == Verdict::kStored;
        }));
    if (postings.size() == 1) {
      postings.front().ruling.set_value({Verdict::kUnfit, for_sender(*discard)});
      return;
    }
    store(postings.first(postings.size() / 2), now);
    store(postings.subspan(postings.size() / 2), now);
  }

  /// Hands over the records of the requests that are new, and enters their keys.
  std::vector<Verdict> offer(std::span<const Posting> postings, std::int64_t now) {
    std::vector<Verdict> verdicts;
    std::string lines;
    for (const Posting& posting : postings) {
      verdicts.push_back(judge(posting, now));
      if (verdicts.back() == Verdict::kStored) lines += posting.records.lines;
      if (lines.size() >= kChunkBytes) hand_over(std::exchange(lines, {}));
    }
    if (!lines.empty()) hand_over(std::move(lines));
    return verdicts;
  }

  /// The intake says "uri:line: reason", and a request by itself has a record on each line.
  std::string for_sender(const std::string& discard) const {
    const std::string place = origin_.uri + ':';
    return discard.starts_with(place) ? "record " + discard.substr(place.size()) : discard;
  }

  Verdict judge(const Posting& posting, std::int64_t now) {
    using enum IdempotencyKeys::Finding;
    const auto finding = posting.request_key ? keys_.enter(*posting.request_key, now) : kNew;
    if (finding == kNew) return Verdict::kStored;
    return finding == kRepeat ? Verdict::kStoredBefore : Verdict::kKeyInUse;
  }

  void hand_over(std::string lines) {
    Chunk chunk{.offset = offset_};
    offset_ += std::ssize(lines);
    chunk.set_text(std::move(lines));
    intake_.add(origin_, std::move(chunk));
  }

  Intake& intake_;
  IdempotencyKeys keys_;
  Inbox inbox_;
  Endpoint endpoint_;
  Origin origin_;
  /// A deadletter's id comes from this, so no two runs may count from the same start.
  std::int64_t offset_ = now_micros() * 1000;
  std::vector<std::pair<std::promise<Ruling>, Ruling>> unanswered_;
  http::Server server_;
};

/// Nothing waits at a port that nobody listens on.
class NotListening final : public Subscription {
 public:
  Flow pump(std::chrono::milliseconds /*poll_timeout*/) override { return Flow::kEnded; }
};

class HttpServerSource final : public StreamSource {
 public:
  HttpServerSource(Settings settings, const ConnectorContext& context)
      : settings_(std::move(settings)), pipeline_(context.pipeline), log_(context.log) {}

  StreamTraits traits() const override { return {}; }

  std::unique_ptr<Subscription> subscribe(Intake& intake, bool once) override {
    intake.declare(settings_.stream, {});
    if (once) {
      log_.warn("{} takes requests only during a sync without --once", pipeline_);
      return std::make_unique<NotListening>();
    }
    auto listening = std::make_unique<Listening>(settings_, intake);
    log_.info("{} is listening on {}", pipeline_, settings_.url(listening->address()));
    return listening;
  }

  void preview(Intake& intake) override {
    intake.declare(settings_.stream, {});
    log_.warn("{} has nothing to sample: its tables come from the requests that a sync takes",
              pipeline_);
  }

  /// Leaves the port alone, which a running sync may have.
  std::string probe(Intake& /*intake*/) override {
    if (settings_.tls) {
      const http::Server trial(
          http::ServerSettings{.address = http::Address{.host = "127.0.0.1"}, .tls = settings_.tls},
          [](const http::Incoming&) { return http::Response{.status = 503}; });
    }
    return "a sync listens on " + settings_.url(settings_.address);
  }

 private:
  Settings settings_;
  std::string pipeline_;
  Logger log_;
};

std::optional<Digest> token_digest(const Options& options, const http::Address& address) {
  if (!options.has("auth_token")) {
    if (address.is_loopback()) return std::nullopt;
    options.reject("listen_address", "other machines can reach this address, so it needs a token",
                   "Set auth_token, or listen on 127.0.0.1.");
  }
  const Secret token = options.secret("auth_token");
  const auto can_be_sent = [](char c) { return c > ' ' && c <= '~'; };
  if (token.reveal().empty() || !std::ranges::all_of(token.reveal(), can_be_sent)) {
    options.reject("auth_token", "this cannot be a bearer token",
                   "Use printable ASCII without spaces, as from `openssl rand -hex 32`.");
  }
  return sha256(token.reveal());
}

std::optional<http::TlsFiles> tls_files(const Options& options, const http::Address& address) {
  if (options.has("tls_cert") || options.has("tls_key")) {
    return http::TlsFiles{options.path("tls_cert"), options.path("tls_key")};
  }
  if (address.is_loopback() || options.boolean("allow_plaintext")) return std::nullopt;
  options.reject("listen_address",
                 "other machines can reach this address, and the token and the records would "
                 "cross the network in clear text",
                 "Set tls_cert and tls_key. If a proxy ends TLS, or the network is private, set "
                 "`allow_plaintext: true`.");
}

std::unique_ptr<StreamSource> make(const Options& options, const ConnectorContext& context) {
  const auto address = http::Address::parse(options.text("listen_address"));
  if (!address) {
    options.reject("listen_address", "this is not an IP address and a port",
                   "Write it as in 127.0.0.1:8080, 0.0.0.0:8080 or [::1]:8080.");
  }
  const std::string& path = options.text("path");
  if (!path.starts_with('/') || path.find_first_of("?#%") != std::string::npos) {
    options.reject("path", "this is not a plain path", "Write it as in /events.");
  }
  Settings settings{.stream = single_stream(options), .address = *address};
  if (settings.stream.empty()) settings.stream = "http_server";
  settings.rules = {path, token_digest(options, *address), options.bytes("max_body_bytes")};
  settings.tls = tls_files(options, *address);
  settings.max_queue_bytes = options.bytes("max_queue_bytes");
  settings.keys = {options.integer("idempotency_keys"),
                   std::chrono::seconds(options.integer("idempotency_seconds"))};
  return std::make_unique<HttpServerSource>(std::move(settings), context);
}

std::vector<Option> declared_options() {
  using enum OptionType;
  return with_source_options({
      {.name = "listen_address",
       .help = "The IP address and port to listen on. Any address other than localhost needs "
               "`auth_token` and TLS.",
       .default_value = "127.0.0.1:8080"},
      {.name = "path", .help = "The URL path that accepts POST requests.", .default_value = "/"},
      {.name = "auth_token", .help = "The bearer token that clients must send.", .secret = true},
      {.name = "tls_cert",
       .type = kPath,
       .help = "A PEM file with the certificate chain. Set it to serve HTTPS."},
      {.name = "tls_key",
       .type = kPath,
       .help = "A PEM file with the certificate's private key, which must have no passphrase."},
      {.name = "allow_plaintext",
       .type = kBoolean,
       .help = "Allow plain HTTP on an address other than localhost, for example behind a proxy "
               "that terminates TLS.",
       .default_value = "false"},
      {.name = "max_body_bytes",
       .type = kByteSize,
       .help = "The maximum size of a request body, both before and after decompression.",
       .default_value = "16MiB",
       .min = 1,
       .max = 1 << 30},
      {.name = "max_queue_bytes",
       .type = kByteSize,
       .help = "How much data may wait for the next commit. Beyond that, requests get status 429.",
       .default_value = "32MiB",
       .min = 1},
      {.name = "idempotency_keys",
       .type = kInteger,
       .help = "How many recent `Idempotency-Key` values to remember, so that a retried request is "
               "not loaded twice.",
       .default_value = "100000",
       .min = 1,
       .max = 10'000'000},
      {.name = "idempotency_seconds",
       .type = kInteger,
       .help = "How long to remember each `Idempotency-Key` value.",
       .default_value = "86400",
       .min = 1,
       .max = 31'536'000},
  });
}

}  // namespace
}  // namespace http_server

Connector http_server_source() {
  return {
      .spec = ConnectorSpec{.plugin = "HttpServer",
                            .role = ConnectorRole::kDataSource,
                            .help = "Accept JSON by HTTP POST, and reply once it is safely stored.",
                            .options = http_server::declared_options()},
      .make_stream_source = http_server::make,
      .source_traits = [](const Options&) { return SourceTraits{.has_remote_senders = true}; }};
}

}  // namespace skippr

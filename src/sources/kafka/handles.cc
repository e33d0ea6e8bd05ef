#include "sources/kafka/handles.h"

#include <array>
#include <cerrno>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/stop.h"
#include "base/text.h"

namespace skippr::kafka {
namespace {

constexpr int kStopCheckMilliseconds = 50;
constexpr std::chrono::milliseconds kLastReceiptsWait{3000};

Owned<rd_kafka_conf_t> make_conf(const Settings& settings) {
  Owned<rd_kafka_conf_t> conf(RDKAFKA(conf_new)(), RDKAFKA(conf_destroy));
  for (const auto& [name, value] : settings.properties) {
    // Its own explanation would quote the value.
    const auto result = RDKAFKA(conf_set)(conf.get(), name.c_str(), value.c_str(), nullptr, 0);
    if (result == RD_KAFKA_CONF_OK) continue;
    settings.options.reject("properties",
                            result == RD_KAFKA_CONF_UNKNOWN
                                ? fmt::format("librdkafka has no property {}", name)
                                : fmt::format("librdkafka does not take this value for {}", name),
                            "Its CONFIGURATION.md lists the properties and their values.");
  }
  return conf;
}

bool is_loopback_socket(const sockaddr* address) {
  if (address->sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  }
  const in_addr_t bits = ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  return bits >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/// A broker on loopback, such as a tunnel's end, may name others that are not.
int connect_on_loopback(int socket, const sockaddr* address, int size, const char* /*broker*/,
                        void* handles) {
  if (is_loopback_socket(address)) return ::connect(socket, address, size) == 0 ? 0 : errno;
  static_cast<Handles*>(handles)->has_withheld_login = true;
  return EACCES;
}

/// `target` gets the callbacks.
Owned<rd_kafka_t> make_consumer(const Settings& settings, Handles* target) {
  Owned<rd_kafka_conf_t> conf = make_conf(settings);
  const auto on_error = [](rd_kafka_t*, int code, const char* reason, void* opaque) {
    static_cast<Handles*>(opaque)->note_trouble(code, reason);
  };
  const auto on_log = [](const rd_kafka_t* consumer, int, const char*, const char* line) {
    const Settings& own = static_cast<Handles*>(RDKAFKA(opaque)(consumer))->settings;
    own.log.debug("librdkafka: {}", own.censor(line));
  };
  RDKAFKA(conf_set_opaque)(conf.get(), target);
  RDKAFKA(conf_set_error_cb)(conf.get(), on_error);
  RDKAFKA(conf_set_log_cb)(conf.get(), on_log);
  if (settings.needs_loopback) RDKAFKA(conf_set_connect_cb)(conf.get(), connect_on_loopback);

  std::array<char, 1024> reason{};
  rd_kafka_t* consumer = RDKAFKA(new)(RD_KAFKA_CONSUMER, conf.get(), reason.data(), reason.size());
  if (consumer == nullptr) {
    settings.options.reject("properties",
                            "librdkafka cannot start: " + settings.censor(reason.data()),
                            "Check the security settings and `properties`.");
  }
  std::ignore = conf.release();  // The consumer has taken it.
  const auto destroy = [](rd_kafka_t* handle) {
    RDKAFKA(destroy_flags)(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  };
  return {consumer, destroy};
}

}  // namespace

Handles::Handles(const Settings& client_settings)
    : settings(client_settings),
      consumer(make_consumer(settings, this)),
      answers(RDKAFKA(queue_new)(consumer.get()), RDKAFKA(queue_destroy)),
      receipts(RDKAFKA(queue_new)(consumer.get()), RDKAFKA(queue_destroy)),
      message(nullptr, RDKAFKA(message_destroy)) {}

Handles::~Handles() { take_receipts(kLastReceiptsWait); }

Owned<rd_kafka_AdminOptions_t> Handles::request_options(rd_kafka_admin_op_t request) const {
  Owned<rd_kafka_AdminOptions_t> options(RDKAFKA(AdminOptions_new)(consumer.get(), request),
                                         RDKAFKA(AdminOptions_destroy));
  const auto limit = static_cast<int>(std::chrono::milliseconds(settings.timeout).count());
  check(RDKAFKA(AdminOptions_set_request_timeout)(options.get(), limit, nullptr, 0),
        "cannot limit a request to Kafka");
  return options;
}

Owned<rd_kafka_event_t> Handles::await_answer(bool may_be_unsupported) {
  Owned<rd_kafka_event_t> answer(nullptr, RDKAFKA(event_destroy));
  while (!answer) {
    throw_if_stopped(settings.stop);
    answer.reset(RDKAFKA(queue_poll)(answers.get(), kStopCheckMilliseconds));
    poll();
  }
  const rd_kafka_resp_err_t code = RDKAFKA(event_error)(answer.get());
  if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) give_up("answer");
  if (code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE && may_be_unsupported) return answer;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    fail(code, "a request to Kafka failed", RDKAFKA(event_error_string)(answer.get()));
  }
  trouble.clear();
  return answer;
}

void Handles::poll() {
  RDKAFKA(poll)(consumer.get(), 0);
  take_receipts({});
  if (has_withheld_login) settings.refuse_cleartext_login();
  if (refusal) throw Error(*refusal);
}

void Handles::note_trouble(int code, std::string_view reason) {
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;  // Others have said why.
  trouble = settings.censor(std::string(reason));
  // A connection that breaks during the login has the same code as a wrong password.
  const bool broke_off = reason.contains("transport failure") || reason.contains("Timed out");
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !broke_off) {
    refusal.emplace(ErrorKind::kConfig, "Kafka refused the login: " + trouble,
                    "Check sasl_mechanism, sasl_username and sasl_password.");
  } else if (code == RD_KAFKA_RESP_ERR__SSL && reason.contains("certificate verify failed")) {
    refusal.emplace(ErrorKind::kConfig, "a broker's certificate is not trusted: " + trouble,
                    "Set ssl.ca.location under `properties` to its authority's certificate, and "
                    "call the broker by a name that its own certificate has.");
  }
}

void Handles::take_receipts(std::chrono::milliseconds poll_timeout) {
  for (; awaited_receipts > 0; --awaited_receipts) {
    const Owned<rd_kafka_event_t> receipt(
        RDKAFKA(queue_poll)(receipts.get(), static_cast<int>(poll_timeout.count())),
        RDKAFKA(event_destroy));
    if (!receipt) return;
    const rd_kafka_resp_err_t code = RDKAFKA(event_error)(receipt.get());
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    poll_timeout = {};
    if (std::exchange(has_warned_of_group, true)) continue;
    settings.log.warn("cannot publish offsets to group_id, which only lag monitors need: {}",
                      RDKAFKA(err2str)(code));
  }
}

void Handles::check(rd_kafka_resp_err_t code, std::string_view what) const {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, what, RDKAFKA(err2str)(code));
}

void Handles::check(rd_kafka_error_t* error, std::string_view what) const {
  const Owned<rd_kafka_error_t> owned(error, RDKAFKA(error_destroy));
  if (owned) fail(RDKAFKA(error_code)(error), what, RDKAFKA(error_string)(error));
}

void Handles::fail(rd_kafka_resp_err_t code, std::string_view what, std::string_view reason) const {
  const std::string text = fmt::format("{}: {}", what, settings.censor(std::string(reason)));
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    throw Error(ErrorKind::kConfig, text, "Grant the user Describe and Read on the topic.");
  }
  // It may yet appear: Debezium makes a table's topic with its first change.
  const bool is_missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  throw Error(ErrorKind::kRetryable, text,
              is_missing ? "Check `topic`, or create it." : "Check the brokers, and try again.");
}

void Handles::give_up(std::string_view awaited) const {
  throw Error(ErrorKind::kRetryable,
              fmt::format("no {} came from Kafka in {}{}{}", awaited,
                          counted(settings.timeout.count(), "second"), trouble.empty() ? "" : ": ",
                          trouble),
              "Check `brokers` and security_protocol, or raise idle_timeout_seconds.");
}

}  // namespace skippr::kafka

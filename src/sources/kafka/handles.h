// The plumbing under Client: librdkafka's objects, callbacks and queues.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "sources/kafka/library.h"
#include "sources/kafka/settings.h"

namespace skippr::kafka {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Handles {
  explicit Handles(const Settings& client_settings);
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles();

  Owned<rd_kafka_AdminOptions_t> request_options(rd_kafka_admin_op_t request) const;

  /// The successful answer to the one request that was sent with `answers` for its queue. If the
  /// request `may_be_unsupported`, the answer is empty where the brokers do not know it.
  Owned<rd_kafka_event_t> await_answer(bool may_be_unsupported = false);

  /// Serves callbacks, and throws if the brokers have turned the client away.
  void poll();

  /// Throws a failure as "<what>: <reason>".
  void check(rd_kafka_resp_err_t code, std::string_view what) const;
  void check(rd_kafka_error_t* error, std::string_view what) const;
  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view what,
                         std::string_view reason) const;
  [[noreturn]] void give_up(std::string_view awaited) const;

  void note_trouble(int code, std::string_view reason);
  void take_receipts(std::chrono::milliseconds poll_timeout);

  const Settings& settings;
  /// What last went wrong with a connection.
  std::string trouble;
  std::optional<Error> refusal;
  /// librdkafka's threads set it.
  std::atomic<bool> has_withheld_login = false;
  int awaited_receipts = 0;
  bool has_warned_of_group = false;

  Owned<rd_kafka_t> consumer;
  Owned<rd_kafka_queue_t> answers;
  /// The outcomes of publish().
  Owned<rd_kafka_queue_t> receipts;
  Owned<rd_kafka_message_t> message;
};

}  // namespace skippr::kafka

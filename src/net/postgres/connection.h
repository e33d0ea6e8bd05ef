#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/descriptor.h"
#include "net/postgres/endpoint.h"

struct pg_result;

namespace skippr::postgres {

/// An Error that the server raised. The connection lives on, but an open transaction has failed.
class Refusal : public Error {
 public:
  Refusal(Error error, std::string sqlstate, std::string reason)
      : Error(std::move(error)), sqlstate_(std::move(sqlstate)), reason_(std::move(reason)) {}

  const std::string& sqlstate() const { return sqlstate_; }

  /// The server's own sentence, without its details.
  const std::string& reason() const { return reason_; }

 private:
  std::string sqlstate_;
  std::string reason_;
};

/// The rows of a statement, as text.
class Result {
 public:
  int rows() const;
  int columns() const;
  bool is_null(int row, int column) const;

  /// Empty for a null. It lasts as long as the result.
  std::string_view text(int row, int column) const;

  /// How many rows the statement changed or copied.
  std::int64_t affected() const;

 private:
  friend class Connection;
  struct Clear {
    void operator()(pg_result* result) const;
  };

  explicit Result(pg_result* handle) : handle_(handle) {}

  std::unique_ptr<pg_result, Clear> handle_;
};

/// Values for the server's run-time parameters, such as `TimeZone`, by name.
using Parameters = std::map<std::string, std::string>;

/// One session in UTF-8, for one thread at a time. A stop request ends any wait with kInterrupted
/// and cancels the statement. After that, or a network failure, the connection is closed.
class Connection {
 public:
  Connection(const Endpoint& endpoint, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  bool is_open() const;

  /// 180002 for 18.2.
  int server_version() const;

  /// Whether a pooler such as PgBouncer may give each transaction another of the server's sessions.
  bool is_pooled();

  /// Sets `parameters` for the server's session, which must not be shared with other clients.
  void set(const Parameters& parameters);

  /// Makes `parameters` hold for every later statement, in a transaction or not. Each transaction
  /// sets them for itself, so a pooler neither loses them nor passes them to its other clients.
  /// That takes no snapshot. It rules out replication commands, and others that refuse a
  /// transaction.
  void set_local(const Parameters& parameters);

  /// Runs `sql` with text `values` for $1, $2 and so on. With no values it may be several
  /// statements, or a replication command, and the result is the last one's. A COPY returns as soon
  /// as it has begun.
  Result execute(const std::string& sql, const std::vector<std::string>& values = {});

  /// Sends data to a COPY FROM STDIN, or one message to a replication stream.
  void send(std::string_view bytes);

  /// Ends what send() has been sending, and waits for the server's verdict on it.
  Result finish_sending();

  /// The next message of a COPY TO STDOUT or a replication stream, which lasts until the next call.
  /// It is empty if `poll_timeout` ran out first, and there is none once the server has finished.
  std::optional<std::string_view> receive(
      std::optional<std::chrono::milliseconds> poll_timeout = {});

 private:
  friend class Transaction;
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;
  struct Finish {
    void operator()(pg_conn* handle) const;
  };
  struct Free {
    void operator()(char* message) const;
  };

  pg_conn* handle() const;
  void establish();
  /// As execute(), but without the preamble.
  Result run(const std::string& sql, const std::vector<std::string>& values = {});
  /// The events that came, or 0 at the deadline.
  int wait(int events, Deadline deadline = {});
  void flush();
  void read_input();
  Result await_result();
  [[noreturn]] void lose();

  std::stop_token stop_;
  /// Readable once a stop is requested.
  Descriptor stopped_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::unique_ptr<pg_conn, Finish> handle_;
  std::unique_ptr<char, Free> message_;
  /// The SET LOCAL statements with which each transaction starts.
  std::string preamble_;
};

/// Rolls back unless committed.
class Transaction {
 public:
  /// `modes` follows BEGIN, as in "ISOLATION LEVEL REPEATABLE READ".
  explicit Transaction(Connection& connection, std::string_view modes = {});
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// If the server's reply is lost, this throws kOutcomeUnknown.
  void commit();

 private:
  Connection& connection_;
};

/// `text` as a string literal, whatever `standard_conforming_strings` says. For names there is
/// quote_identifier() in schema/names.h.
std::string quote_literal(std::string_view text);

}  // namespace skippr::postgres

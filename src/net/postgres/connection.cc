#include "net/postgres/connection.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/stop.h"
#include "net/postgres/failure.h"

namespace skippr::postgres {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kConnectTimeout{30};
constexpr int kCancelStepMillis = 500;
/// libpq moves the unsent rest of its buffer after each write, so it gets little at a time.
constexpr std::size_t kPieceBytes = 128 << 10;

std::string assignments(std::string_view scope, const Parameters& parameters) {
  std::string statements;
  for (const auto& [name, value] : parameters) {
    statements += fmt::format("SET {} {} = {}; ", scope, name, quote_literal(value));
  }
  return statements;
}

/// Asks the server to end the running statement, but does not wait long for it to listen.
void cancel(PGconn* handle) {
  const std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> request(PQcancelCreate(handle),
                                                                         PQcancelFinish);
  if (PQcancelStart(request.get()) == 0) return;
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK && step != PGRES_POLLING_FAILED;
       step = PQcancelPoll(request.get())) {
    pollfd socket{PQcancelSocket(request.get()),
                  static_cast<short>(step == PGRES_POLLING_READING ? POLLIN : POLLOUT)};
    if (::poll(&socket, 1, kCancelStepMillis) <= 0) return;
  }
}

}  // namespace

void Result::Clear::operator()(pg_result* result) const { PQclear(result); }

int Result::rows() const { return PQntuples(handle_.get()); }

int Result::columns() const { return PQnfields(handle_.get()); }

bool Result::is_null(int row, int column) const {
  return PQgetisnull(handle_.get(), row, column) != 0;
}

std::string_view Result::text(int row, int column) const {
  return {PQgetvalue(handle_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(handle_.get(), row, column))};
}

std::int64_t Result::affected() const {
  return std::strtoll(PQcmdTuples(handle_.get()), nullptr, 10);
}

void Connection::Finish::operator()(pg_conn* handle) const { PQfinish(handle); }

void Connection::Free::operator()(char* message) const { PQfreemem(message); }

Connection::Connection(const Endpoint& endpoint, std::stop_token stop)
    : stop_(std::move(stop)),
      stopped_(::eventfd(0, EFD_CLOEXEC)),
      on_stop_(stop_, [this] { ::eventfd_write(stopped_.get(), 1); }) {
  if (!stopped_) throw_system_error("connect to", "Postgres");
  handle_.reset(start_connecting(keywords_of(endpoint)));
  // By default notices go to stderr.
  PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  establish();
}

Connection::~Connection() = default;

void Connection::establish() {
  PGconn* pending = handle_.get();
  const auto deadline = Clock::now() + kConnectTimeout;
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(pending)) {
    if (PQstatus(pending) == CONNECTION_BAD) throw connection_failure(pending);
    if (wait(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline) == 0) {
      throw Error(ErrorKind::kRetryable,
                  fmt::format("cannot connect to Postgres: {}:{} did not answer in {} seconds",
                              PQhost(pending), PQport(pending), kConnectTimeout.count()),
                  "Check `host`, `port` and any firewall.");
    }
  }
  PQsetnonblocking(pending, 1);
}

bool Connection::is_open() const { return PQstatus(handle_.get()) == CONNECTION_OK; }

int Connection::server_version() const { return PQserverVersion(handle()); }

pg_conn* Connection::handle() const {
  throw_if_stopped(stop_);
  if (!is_open()) throw Error(ErrorKind::kRetryable, "the connection to Postgres is closed");
  return handle_.get();
}

void Connection::lose() {
  const std::string reason = last_message(handle_.get());
  handle_.reset();
  throw Error(ErrorKind::kRetryable, "lost the connection to Postgres: " + reason,
              "Check the server and the network, then run again.");
}

int Connection::wait(int events, Deadline deadline) {
  while (!stop_.stop_requested()) {
    pollfd watched[] = {{PQsocket(handle_.get()), static_cast<short>(events)},
                        {stopped_.get(), POLLIN}};
    if (watched[0].fd < 0) lose();
    int millis = -1;
    if (deadline) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now());
      millis = static_cast<int>(std::max<std::int64_t>(left.count(), 0));
    }
    const int ready = ::poll(watched, 2, millis);
    if (ready < 0 && errno != EINTR) throw_system_error("wait for", "Postgres");
    if (ready == 0 || watched[0].revents != 0) return watched[0].revents;
  }
  if (is_open()) cancel(handle_.get());
  handle_.reset();
  throw Error(ErrorKind::kInterrupted, "interrupted");
}

void Connection::read_input() {
  if (PQconsumeInput(handle_.get()) == 0) lose();
}

void Connection::flush() {
  while (const int unsent = PQflush(handle_.get())) {
    if (unsent < 0) lose();
    // A server that cannot write does not read.
    if ((wait(POLLIN | POLLOUT) & ~POLLOUT) != 0) read_input();
  }
}

Result Connection::await_result() {
  Result last(nullptr);
  while (true) {
    while (PQisBusy(handle_.get()) != 0) {
      wait(POLLIN);
      read_input();
    }
    Result next(PQgetResult(handle_.get()));
    if (!next.handle_) break;
    const ExecStatusType status = PQresultStatus(next.handle_.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      return next;
    }
    last = std::move(next);
  }
  const PGresult* result = last.handle_.get();
  if (result == nullptr || PQresultStatus(result) != PGRES_FATAL_ERROR) return last;
  if (!is_open() || PQresultErrorField(result, PG_DIAG_SQLSTATE) == nullptr) lose();
  throw refusal_of(result);
}

/// A pooler makes up the process id that it tells a client at login.
bool Connection::is_pooled() {
  const std::string told = std::to_string(PQbackendPID(handle()));
  return run("SELECT pg_backend_pid()").text(0, 0) != told;
}

void Connection::set(const Parameters& parameters) { run(assignments("SESSION", parameters)); }

void Connection::set_local(const Parameters& parameters) {
  preamble_ += assignments("LOCAL", parameters);
}

Result Connection::execute(const std::string& sql, const std::vector<std::string>& values) {
  if (preamble_.empty() || PQtransactionStatus(handle()) != PQTRANS_IDLE) return run(sql, values);
  // The statements of one message share a transaction, which a BEGIN among them keeps open.
  if (values.empty()) return run(preamble_ + sql);
  const Transaction transaction(*this);
  Result result = run(sql, values);
  run("COMMIT");
  return result;
}

Result Connection::run(const std::string& sql, const std::vector<std::string>& values) {
  const auto has_nul = [](const std::string& text) { return text.contains('\0'); };
  if (has_nul(sql) || std::ranges::any_of(values, has_nul)) {
    throw Error(ErrorKind::kConfig, "Postgres takes no NUL character in a name or in text");
  }
  std::vector<const char*> texts(values.size());
  std::ranges::transform(values, texts.begin(), &std::string::c_str);
  const int sent = values.empty()
                       ? PQsendQuery(handle(), sql.c_str())
                       : PQsendQueryParams(handle(), sql.c_str(), static_cast<int>(texts.size()),
                                           nullptr, texts.data(), nullptr, nullptr, 0);
  if (sent == 0) lose();
  flush();
  return await_result();
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kPieceBytes);
    if (PQputCopyData(handle(), piece.data(), static_cast<int>(piece.size())) != 1) lose();
    flush();
    bytes.remove_prefix(piece.size());
  }
}

Result Connection::finish_sending() {
  if (PQputCopyEnd(handle(), nullptr) != 1) lose();
  flush();
  return await_result();
}

std::optional<std::string_view> Connection::receive(
    std::optional<std::chrono::milliseconds> poll_timeout) {
  Deadline deadline;
  while (true) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(handle(), &bytes, /*async=*/1);
    message_.reset(bytes);
    if (size > 0) return std::string_view(bytes, size);
    if (size < -1) lose();
    if (size == -1) {
      await_result();
      return std::nullopt;
    }
    if (poll_timeout && !deadline) deadline = Clock::now() + *poll_timeout;
    if (wait(POLLIN, deadline) == 0) return std::string_view();
    read_input();
  }
}

Transaction::Transaction(Connection& connection, std::string_view modes) : connection_(connection) {
  connection_.run(fmt::format("BEGIN {}; {}", modes, connection_.preamble_));
}

Transaction::~Transaction() {
  const PGTransactionStatusType status = PQtransactionStatus(connection_.handle_.get());
  if (status == PQTRANS_IDLE) return;
  try {
    if (status != PQTRANS_ACTIVE) {
      connection_.run("ROLLBACK");
      return;
    }
  } catch (const Error&) {
    // Hanging up rolls back too. In the middle of a COPY it is the only way.
  }
  connection_.handle_.reset();
}

void Transaction::commit() {
  if (PQtransactionStatus(connection_.handle()) != PQTRANS_INTRANS) {
    throw Error(ErrorKind::kRetryable, "Postgres has rolled the transaction back");
  }
  try {
    connection_.run("COMMIT");
  } catch (const Error& error) {
    if (connection_.is_open() || error.kind() == ErrorKind::kInterrupted) throw;
    throw Error(ErrorKind::kOutcomeUnknown, "no reply came to COMMIT: " + error.message(),
                "Run again, which finds out whether it took effect.");
  }
}

std::string quote_literal(std::string_view text) {
  std::string quoted = text.contains('\\') ? "E'" : "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + '\'';
}

}  // namespace skippr::postgres

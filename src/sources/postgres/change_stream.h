#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <memory>

#include "connector/stream_source.h"
#include "sources/postgres/table_writer.h"

namespace skippr::postgres::source {

/// The position that says where in the server's log to resume.
inline constexpr const char* kLsnPosition = "lsn";

inline constexpr Lsn kEndless = std::numeric_limits<Lsn>::max();

/// Reads a slot. It gathers many transactions into a batch, and settles only between two.
class ChangeStream {
 public:
  /// Gives a writer for a table's changes under this definition, or null to pass over them.
  using Router = std::function<std::unique_ptr<TableWriter>(const Relation&)>;
  /// Settles what has been written, which is all that committed before the given place.
  using Settle = std::function<void(Lsn)>;

  ChangeStream(const Settings& settings, Router router, Settle settle, Lsn from);

  /// As Subscription::pump(). It ends when it has settled all that committed before `end`, and is
  /// of no more use then.
  Flow pump(std::chrono::milliseconds poll_timeout, Lsn end);

  /// Tells the server that what is settled is durable, and no longer needed up to `at_most`.
  void confirm(Lsn at_most);

  /// Ends the stream, once the server has heard all that it was told.
  void close();

  /// Shows the server now and then that its reader is alive.
  void keep_alive();

  /// Whether nothing is tentative or held.
  bool is_settled() const { return !in_transaction_ && !has_rows_; }

  /// No change before this is still to be settled.
  Lsn reached() const { return is_settled() ? received_ : settled_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::string_view receive(std::chrono::milliseconds poll_timeout, bool has_end);
  void take(std::string_view bytes, Lsn end);
  void take(const Relation& relation);
  TableWriter* changes_to(Oid table);
  Order next_order();
  void flush();
  void settle(bool even_if_idle);

  Router router_;
  Settle settle_;
  std::unique_ptr<Connection> session_;
  /// Null for the tables that are passed over.
  std::map<Oid, std::unique_ptr<TableWriter>> tables_;

  bool in_transaction_ = false;
  Order order_;
  /// Whether the last transaction was an old one, so that more must be on their way.
  bool is_behind_ = false;
  /// Whether any change has been applied since the last settle.
  bool has_rows_ = false;
  std::size_t held_bytes_ = 0;
  bool owes_reply_ = false;

  /// All that committed before each of these has got that far.
  Lsn received_;
  Lsn settled_;
  Lsn confirmed_ = 0;
  Clock::time_point last_settle_;
  Clock::time_point last_status_;
};

}  // namespace skippr::postgres::source

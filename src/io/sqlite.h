#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace skippr::sqlite {

/// A prepared statement. It must not outlive its Database.
class Statement {
 public:
  /// Starts over with new values for the `?` placeholders.
  template <typename... Values>
  Statement& bind(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind_one(++index, values), ...);
    return *this;
  }

  /// Runs to the next row, or to the end.
  bool next();

  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  std::string text(int column) const;

 private:
  friend class Database;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}

  void reset();
  void bind_integer(int index, std::int64_t value);
  void bind_one(int index, std::string_view value);
  void bind_one(int index, std::nullopt_t);
  /// Unsigned values keep their bits, so that casting what integer() returns restores them.
  void bind_one(int index, std::integral auto value) {
    bind_integer(index, static_cast<std::int64_t>(value));
  }

  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

enum class Open : std::uint8_t { kExisting, kCreate };

/// One connection, for one thread at a time. Commits are durable. It waits for other processes'
/// locks, and failures are Errors that name the file.
class Database {
 public:
  Database(const std::filesystem::path& file, Open mode);

  Statement prepare(std::string_view sql);

  template <typename... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement = prepare(sql);
    statement.bind(values...);
    return statement;
  }

  /// Runs one statement and returns the number of rows it changed.
  template <typename... Values>
  std::int64_t execute(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  /// Runs any number of statements that take no values.
  void execute_script(const char* sql);

 private:
  friend class MemoryDatabase;
  friend class Transaction;
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  std::int64_t changes() const;

  std::unique_ptr<sqlite3, Close> handle_;
};

/// Rolls back unless committed. A reading one sees a single state of the database throughout.
class Transaction {
 public:
  enum class Mode : std::uint8_t { kRead, kWrite };

  Transaction(Database& database, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// For a writing one in WAL mode: writes what the log holds again, so that commit() stores that
  /// too. After another process's fsync has failed, the page cache may have commits that the disk
  /// lacks, and a power loss would take every later commit with them.
  void rewrite_log();

  /// An I/O failure here is kOutcomeUnknown: the commit may be found after a restart.
  void commit();

 private:
  Database& database_;
  bool has_rewritten_log_ = false;
};

}  // namespace skippr::sqlite

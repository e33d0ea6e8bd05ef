#include "sinks/sql/postgres/postgres_database.h"

#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "schema/names.h"
#include "sinks/sql/pages.h"
#include "sinks/sql/postgres/copy_format.h"
#include "sinks/sql/postgres/copy_reader.h"
#include "sinks/sql/staging.h"
#include "sinks/sql/stored_values.h"

namespace skippr::postgres {
namespace {

using warehouse::Copy;
using warehouse::Unload;

constexpr std::size_t kPageBytes = 4 << 20;
constexpr int kRowsPerFetch = 1000;

/// Values must mean the same whatever the server's and the role's defaults are.
constexpr std::string_view kSettings =
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 1";

constexpr int kOldestServer = 130'000;
constexpr int kFirstWithMerge = 150'000;

constexpr auto kSystemColumns =
    std::to_array<std::string_view>({"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"});

constexpr warehouse::Dialect kDialect{.product = "Postgres",
                                      .names = {.max_bytes = 63, .reserved = kSystemColumns},
                                      .max_columns = kMaxColumns,
                                      .has_transactional_ddl = true};

// The starts of SQLSTATEs.
/// Bad data, and a row or key that is too large.
constexpr auto kMisfits = std::to_array<std::string_view>({"22", "54000"});
/// A broken constraint, a view's check, and an exception in a trigger.
constexpr auto kViolations = std::to_array<std::string_view>({"23", "44", "P0"});

/// The commonest fault by far. The server would find it too, but only by many tries.
std::string_view find_nul(Kind kind, std::string_view value) {
  constexpr std::string_view kFault = "Postgres cannot hold a NUL character";
  if (kind == Kind::kBinary) return {};
  if (kind == Kind::kString) return value.contains('\0') ? kFault : "";
  for (auto at = value.find('\\'); at != std::string_view::npos; at = value.find('\\', at + 2)) {
    if (value.substr(at).starts_with("\\u0000")) return kFault;
  }
  return {};
}

std::string index_key(std::span<const std::string> values) {
  return fmt::format("(({}))", fmt::join(values, "), ("));
}

class PostgresDatabase final : public warehouse::Database {
 public:
  PostgresDatabase(const Target& target, std::stop_token stop)
      : schema_(target.schema),
        copies_csv_(target.copies_csv),
        connection_(target.endpoint, std::move(stop)) {
    if (connection_.server_version() >= kOldestServer) return;
    throw Error(ErrorKind::kConfig,
                fmt::format("the server is Postgres {}", connection_.server_version() / 10'000),
                "The Postgres sink needs version 13 or later.");
  }

  const warehouse::Dialect& dialect() const override { return kDialect; }

  std::string qualify(std::string_view table) const override {
    return fmt::format("{}.{}", quote_identifier(schema_), quote_identifier(table));
  }

  std::string literal(std::string_view text) const override { return quote_literal(text); }

  std::string type_of(Type type) const override {
    switch (type.kind) {
      case Kind::kBoolean: return "boolean";
      case Kind::kInt: return "integer";
      case Kind::kLong: return "bigint";
      case Kind::kFloat: return "real";
      case Kind::kDouble: return "double precision";
      case Kind::kDecimal: return fmt::format("numeric({},{})", type.precision, type.scale);
      case Kind::kDate: return "date";
      case Kind::kTime: return "time without time zone";
      case Kind::kTimestamp: return "timestamp without time zone";
      case Kind::kTimestampTz: return "timestamp with time zone";
      case Kind::kString: return "text";
      case Kind::kBinary: return "bytea";
      default: return "jsonb";
    }
  }

  std::optional<std::string> native_type_of(const Field& field) const override {
    if (field.type.kind == Kind::kString && field.is_uuid) return "uuid";
    if (field.type.kind != Kind::kList) return std::nullopt;
    const Field& element = field.children.front();
    if (is_nested(element.type.kind)) return std::nullopt;
    return native_type_of(element).value_or(type_of(element.type)) + "[]";
  }

  bool has_merge() const override { return connection_.server_version() >= kFirstWithMerge; }

  std::string member(const std::string& column, std::span<const std::string> path,
                     Type type) const override {
    std::string text = column;
    for (const std::string& name : path) {
      text += fmt::format(" {} {}", &name == &path.back() ? "->>" : "->", literal(name));
    }
    if (type.kind == Kind::kBinary) return fmt::format("decode({}, 'base64')", text);
    return fmt::format("CAST({} AS {})", text,
                       type_of(type.kind == Kind::kJson ? Type{Kind::kString} : type));
  }

  /// IS NOT DISTINCT FROM would compare every row with every other.
  std::string same(const std::string& left, const std::string& right) const override {
    return fmt::format("ARRAY[{}] = ARRAY[{}]", left, right);
  }

  std::string sortable(const std::string& value, Type type) const override {
    return type.kind == Kind::kString ? fmt::format("(CAST({} AS text) COLLATE \"C\")", value)
                                      : value;
  }

  std::string as_text(const std::string& value, Type type) const override {
    if (type.kind == Kind::kBinary) return fmt::format("encode({}, 'hex')", value);
    if (!is_temporal(type.kind)) return fmt::format("CAST({} AS text)", value);
    // Before version 14, extract() gives a double, which holds the microseconds of one day at most.
    const std::string days = fmt::format("CAST({} AS date) - DATE '1970-01-01'", value);
    std::string micros =
        fmt::format("CAST(extract(epoch FROM CAST({} AS time)) * 1000000 AS bigint)", value);
    if (type.kind == Kind::kTime) return micros;
    return fmt::format(
        "CASE WHEN isfinite({0}) THEN CAST({1} AS text) ELSE CAST({0} AS text) END", value,
        type.kind == Kind::kDate ? days : fmt::format("({}) * 86400000000 + {}", days, micros));
  }

  /// JSON would drop the bounds of an array that does not start at 1, so that one comes as its
  /// text.
  std::string as_json(const std::string& value) const override {
    return fmt::format(
        "CAST(CASE WHEN pg_typeof({0}) NOT IN ('json'::regtype, 'jsonb'::regtype) AND "
        "starts_with(CAST({0} AS text) COLLATE \"C\", '[') THEN to_json(CAST({0} AS text)) "
        "ELSE to_json({0}) END AS text)",
        value);
  }

  std::string constant(const arrow::Array& values, std::int64_t row,
                       const warehouse::Column& column) const override {
    const std::string text = input_text(values, row, *column.field);
    // No stored value has a NUL, and none equals NULL.
    return fmt::format("CAST({} AS {})", text.contains('\0') ? "NULL" : literal(text),
                       type_of_column(column));
  }

  std::int64_t execute(const std::string& sql) override {
    try {
      return connection_.execute(sql).affected();
    } catch (const Refusal& refusal) {
      if (!sql.starts_with("ALTER")) throw;
      if (refusal.sqlstate() == "22003") {
        throw Error(ErrorKind::kConfig, refusal.message(),
                    "A stored value does not fit its column's new type. Correct it in the table, "
                    "or run `sync --full-refresh`.");
      }
      if (refusal.sqlstate() != "2BP01" && refusal.sqlstate() != "0A000") throw;
      throw Error(ErrorKind::kConfig, refusal.message(),
                  "Drop what depends on that column, run again, and then create it anew.");
    }
  }

  TextRows query(const std::string& sql) override {
    const Result result = connection_.execute(sql);
    TextRows rows(result.rows(), TextRows::value_type(result.columns()));
    for (int row = 0; row < result.rows(); ++row) {
      for (int column = 0; column < result.columns(); ++column) {
        if (!result.is_null(row, column)) rows[row][column] = result.text(row, column);
      }
    }
    return rows;
  }

  void unload(const Unload& unload) override {
    Transaction transaction(connection_, "ISOLATION LEVEL READ COMMITTED READ ONLY");
    // A policy must raise an error rather than hide rows. A table that was loaded a moment ago has
    // no statistics, and the planner would scan it for a few dozen keys.
    execute(fmt::format("{}; SET LOCAL row_security = off{}", kSettings,
                        unload.is_by_key ? "; SET LOCAL enable_seqscan = off; "
                                           "SET LOCAL enable_mergejoin = off; SET LOCAL jit = off"
                                         : ""));
    std::vector<std::string> values;
    for (const auto& [sql, type] : unload.values) {
      values.push_back(copies_csv_ ? as_text(sql, type) : sql);
    }
    const std::string select = fmt::format("SELECT {} {}", fmt::join(values, ", "), unload.rows);
    copies_csv_ ? fetch_as_text(select, unload) : receive(select, unload);
    transaction.commit();
  }

  std::map<std::string, std::string> columns_of(std::string_view table) override {
    std::map<std::string, std::string> types;
    // A varchar takes the same bytes as a text, and refuses what is too long.
    for (const auto& row :
         query(fmt::format("SELECT attname, CASE WHEN atttypid = 'varchar'::regtype THEN 'text' "
                           "ELSE format_type(atttypid, atttypmod) END FROM pg_attribute "
                           "WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped",
                           literal(qualify(table))))) {
      types[row[0].value()] = row[1].value();
    }
    return types;
  }

  void check_access(std::string_view table) override {
    const TextRows lacking = query(fmt::format(
        "SELECT CASE WHEN current_setting('transaction_read_only') = 'on' THEN 'write' "
        "WHEN s IS NULL THEN CASE WHEN NOT has_database_privilege(current_database(), 'CREATE') "
        "  THEN 'create a schema' END "
        "WHEN t IS NULL THEN CASE WHEN NOT has_schema_privilege(s, 'CREATE') "
        "  THEN 'create a table' END "
        "WHEN NOT has_table_privilege(t, 'INSERT') THEN 'insert' END, current_user "
        "FROM to_regnamespace({}) AS s, to_regclass({}) AS t",
        literal(quote_identifier(schema_)), literal(qualify(table))));
    if (!lacking[0][0]) return;
    throw Error(ErrorKind::kConfig,
                fmt::format("{} may not {}, as loading {} needs", lacking[0][1].value(),
                            *lacking[0][0], qualify(table)),
                "Connect to a primary server, as a user with CREATE on that schema.");
  }

  void lock(std::string_view table) override {
    transaction_.emplace(connection_, "ISOLATION LEVEL READ COMMITTED");
    // The WAL lets go of rows once they are committed here, so a commit must reach the disk.
    execute(fmt::format(
        "{}; SET CONSTRAINTS ALL IMMEDIATE; SELECT set_config('synchronous_commit', 'local', true) "
        "WHERE current_setting('synchronous_commit') = 'off'",
        kSettings));
    take_lock(qualify(table));
  }

  void delete_all(const std::string& table) override {
    const TextRows cascades =
        query(fmt::format("SELECT conname, conrelid::regclass FROM pg_constraint WHERE confrelid = "
                          "to_regclass({}) AND "
                          "conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')",
                          literal(table)));
    if (!cascades.empty()) {
      throw Error(
          ErrorKind::kConfig,
          fmt::format("replacing the rows of {} would change those of {}, by its foreign key {}",
                      table, cascades[0][1].value(), cascades[0][0].value()),
          "Drop that constraint.");
    }
    Database::delete_all(table);
  }

  void begin() override {}

  void commit() override {
    transaction_->commit();
    transaction_.reset();
  }

  void create_schema() override {
    const std::string schema = quote_identifier(schema_);
    take_lock(schema);
    // IF NOT EXISTS would ask for the privilege even when it does.
    const std::string search = "SELECT 1 FROM pg_namespace WHERE nspname = " + literal(schema_);
    if (query(search).empty()) execute("CREATE SCHEMA " + schema);
  }

  std::string create_scratch(std::string_view name, const std::string& columns) override {
    const std::string table = "pg_temp." + quote_identifier(name);
    execute(fmt::format("CREATE TEMPORARY TABLE {} ({}) ON COMMIT DROP", table, columns));
    return table;
  }

  std::function<void()> prepare(const Copy& copy) override {
    return [this, &copy] { send(copy); };
  }

  void analyze(const std::string& scratch) override { execute("ANALYZE " + scratch); }

  void index_scratch(const std::string& scratch, std::span<const std::string> values) override {
    execute(fmt::format("CREATE INDEX ON {} {}", scratch, index_key(values)));
  }

  void index(std::string_view table, std::span<const std::string> values) override {
    const std::string key = index_key(values);
    const std::string prefix = fmt::format("_skippr_key_{:016x}_", Checksum::of(table));
    const std::string name = fmt::format("{}{:016x}", prefix, Checksum::of(key));
    // There is no row unless the table is ours to index.
    const TextRows indexes =
        query(fmt::format("SELECT i.relname FROM pg_class AS t LEFT JOIN pg_class AS i "
                          "ON i.relnamespace = t.relnamespace AND starts_with(i.relname, {}) "
                          "WHERE t.oid = to_regclass({}) AND pg_has_role(t.relowner, 'USAGE')",
                          literal(prefix), literal(qualify(table))));
    if (indexes.empty() || indexes[0][0] == name) return;
    if (indexes[0][0]) execute("DROP INDEX " + qualify(*indexes[0][0]));
    execute(fmt::format("CREATE INDEX {} ON {} {}", name, qualify(table), key));
  }

  std::optional<std::int64_t> transaction_id() override {
    return std::stoll(query("SELECT CAST(pg_current_xact_id() AS xid)")[0][0].value());
  }

  std::map<std::int64_t, std::int64_t> rows_by_transaction(const std::string& table) override {
    std::map<std::int64_t, std::int64_t> counts;
    for (const auto& row : query(fmt::format("SELECT xmin, count(*) FROM {} GROUP BY 1", table))) {
      counts[std::stoll(row[0].value())] = std::stoll(row[1].value());
    }
    return counts;
  }

  std::optional<warehouse::RowFault> fault_of_row(const Error& error) const override {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    if (refusal == nullptr) return std::nullopt;
    const auto matches = [&](std::string_view state) {
      return refusal->sqlstate().starts_with(state);
    };
    const bool is_violation = std::ranges::any_of(kViolations, matches);
    if (!is_violation && std::ranges::none_of(kMisfits, matches)) return std::nullopt;
    return warehouse::RowFault{refusal->reason(), is_violation};
  }

 private:
  void take_lock(std::string_view name) {
    execute(fmt::format("SELECT pg_advisory_xact_lock({})", Checksum::of(name) >> 1U));
  }

  /// Whether there was a page left.
  bool encode_next(const Copy& copy, std::string& out) const {
    const std::optional<warehouse::Page> page = copy.next();
    if (!page) return false;
    out.clear();
    for (const auto& rows : warehouse::screened(*page, copy, find_nul)) {
      (copies_csv_ ? append_csv : append_binary)(out, *rows, copy.columns);
    }
    return true;
  }

  void send(const Copy& copy) {
    // Frozen rows need no second write by a later reader or by VACUUM.
    connection_.execute(fmt::format("COPY {} ({}) FROM STDIN (FORMAT {}, FREEZE {})", copy.table,
                                    warehouse::column_list(copy.columns),
                                    copies_csv_ ? "csv" : "binary", copy.is_new_table));
    if (!copies_csv_) connection_.send(kBinaryHeader);
    std::string ready;
    std::string coming;
    for (bool has_page = encode_next(copy, ready); has_page; ready.swap(coming)) {
      auto encoding = std::async(std::launch::async, [&] { return encode_next(copy, coming); });
      connection_.send(ready);
      has_page = encoding.get();
    }
    if (!copies_csv_) connection_.send(kBinaryTrailer);
    connection_.finish_sending();
  }

  void receive(const std::string& select, const Unload& unload) {
    connection_.execute(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
    CopyReader reader(unload.values);
    while (const auto message = connection_.receive()) {
      reader.add(*message);
      if (reader.bytes() >= kPageBytes) unload.take(reader.finish());
    }
    if (reader.rows() > 0) unload.take(reader.finish());
  }

  void fetch_as_text(const std::string& select, const Unload& unload) {
    execute("DECLARE unloaded NO SCROLL CURSOR FOR " + select);
    const std::string fetch = fmt::format("FETCH {} FROM unloaded", kRowsPerFetch);
    for (TextRows rows = query(fetch); !rows.empty(); rows = query(fetch)) {
      unload.take(warehouse::parse_text_rows(rows, unload.values));
    }
  }

  std::string schema_;
  bool copies_csv_;
  Connection connection_;
  std::optional<Transaction> transaction_;
};

}  // namespace

std::unique_ptr<warehouse::Database> open_database(const Target& target, std::stop_token stop) {
  return std::make_unique<PostgresDatabase>(target, std::move(stop));
}

std::string real_name(const std::string& name) {
  return warehouse::fitted_name(name, kDialect.names);
}

}  // namespace skippr::postgres

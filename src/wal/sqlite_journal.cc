#include "wal/sqlite_journal.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/error.h"
#include "base/random.h"
#include "io/sqlite.h"
#include "schema/schema_json.h"
#include "wal/replacement_text.h"
#include "wal/reset_note.h"
#include "wal/sqlite_receipts.h"
#include "wal/sqlite_tables.h"

namespace skippr {
namespace {

using Mode = sqlite::Transaction::Mode;

constexpr std::int64_t kCommitsPerFold = 256;

/// A commit may have a segment for each of thousands of partitions, which share some statements.
constexpr auto kByTableAndCommit = std::views::chunk_by(
    [](const Segment& a, const Segment& b) { return a.table == b.table && a.commit == b.commit; });

Error damaged(const std::string& file, std::string_view reason) {
  return {ErrorKind::kCorruptState, fmt::format("{} is damaged: {}", file, reason),
          "Restore the pipeline's state folder from a backup."};
}

class SqliteJournal final : public Journal {
 public:
  SqliteJournal(std::shared_ptr<sqlite::Database> database, std::string name)
      : name_(std::move(name)), owner_(std::move(database)), database_(*owner_) {
    const std::int64_t version = single("PRAGMA user_version").integer(0);
    require_known_format(version, name_);
    if (version < 1) throw damaged(name_, "it is not a Skippr journal");
    if (version < kFormatVersion) migrate();
  }

  WalState state() override { return read_state(std::nullopt); }
  WalState state_of(const std::string& table) override { return read_state(table); }

  std::vector<std::string> table_names() override {
    std::vector<std::string> names;
    for (auto row = database_.query("SELECT name FROM tables ORDER BY name"); row.next();) {
      names.push_back(row.text(0));
    }
    return names;
  }

  SourcePositions positions(const std::string& prefix) override {
    SourcePositions positions;
    for (auto row =
             database_.query("SELECT key, version, cursor FROM positions WHERE key >= ?", prefix);
         row.next() && row.text(0).starts_with(prefix);) {
      positions.emplace(row.text(0), SourcePosition{row.text(1), row.text(2)});
    }
    return positions;
  }

  Provenance provenance(const std::string& table) override {
    Provenance provenance;
    for (auto row = database_.query("SELECT * FROM provenance WHERE table_name = ?", table);
         row.next();) {
      provenance[{table, row.integer(1), row.text(2)}] = {
          row.integer(3), static_cast<int>(row.integer(4)), row.integer(5)};
    }
    return provenance;
  }

  std::vector<Receipt> receipts() override {
    const sqlite::Transaction snapshot(database_, Mode::kRead);
    return receipts_.read();
  }

  void take_over() override {
    sqlite::Transaction transaction(database_, Mode::kWrite);
    transaction.rewrite_log();
    database_.execute("UPDATE wal SET writer = ?", writer_);
    transaction.commit();
  }

  void append(const Commit& commit) override {
    write([&] {
      if (commit.number != last_commit() + 1) throw superseded(name_);
      const RecordCounts& counts = commit.counts;
      database_.execute("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", commit.number,
                        commit.committed_at_ms, counts.read, counts.committed, counts.deadlettered,
                        counts.filtered);
      receipts_.enter(commit, writer_);
      for (const auto& [table, schema] : commit.schemas) insert_schema(table, schema);
      for (const auto some : commit.segments | kByTableAndCommit) {
        const Segment& segment = some.front();
        if (!segment.replaces || !segment.replaces->is_whole_table()) continue;
        database_.execute(
            "UPDATE tables SET rows = 0, bytes = 0, displaced_rows = 0 WHERE name = ?",
            segment.table);
        database_.execute("DELETE FROM provenance WHERE table_name = ?", segment.table);
        database_.execute("DELETE FROM notes WHERE topic = ?", reset_topic(segment.table));
      }
      update_provenance(commit);
      for (const auto some : commit.segments | kByTableAndCommit) insert_segments(some);
      for (const HeldRows& rows : commit.held) insert_held(rows, commit.committed_at_ms);
      if (commit.seals) release_held();
      if (commit.number % kCommitsPerFold == 0) fold_commits_before(commit.number);
      for (const auto& [file, replayed] : commit.replayed) {
        database_.execute("UPDATE segments SET replayed = ? WHERE file = ?", replayed, file);
      }
      for (const auto& [table, through] : commit.delivered) set_delivered(table, through);
      auto upsert = database_.prepare("INSERT OR REPLACE INTO positions VALUES (?, ?, ?)");
      for (const auto& [key, position] : commit.positions) {
        if (position == SourcePosition()) {
          database_.execute("DELETE FROM positions WHERE key = ?", key);
        } else {
          upsert.bind(key, position.version, position.cursor).next();
        }
      }
    });
  }

  void mark_delivered(const std::string& table, std::int64_t commit) override {
    write([&] { set_delivered(table, commit); });
  }

  void note(const std::string& topic, const std::string& text) override {
    write([&] { database_.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", topic, text); });
  }

  void forget(std::span<const Segment> segments) override {
    write([&] {
      auto unlist = database_.prepare("DELETE FROM segments WHERE file = ?");
      for (const auto some : segments | kByTableAndCommit) {
        const Segment& segment = some.front();
        receipts_.discard_if_owed(
            {.table = segment.table, .commit = segment.commit, .rows = count_rows(some)});
        for (const Segment& each : some) unlist.bind(each.file).next();
        database_.execute(
            "UPDATE tables SET reclaimed_through = max(reclaimed_through, ?) WHERE name = ?",
            segment.commit, segment.table);
      }
    });
  }

  void intend(const std::optional<Alteration>& alteration) override {
    write([&] {
      database_.execute("UPDATE wal SET alteration = ?",
                        alteration ? alteration_to_json(*alteration) : "");
    });
  }

  void alter(const Alteration& alteration, const RewrittenSegments& rewritten) override {
    write([&] {
      if (alteration.after != alteration.before) insert_schema(alteration.table, alteration.after);
      for (const auto& [file, segment] : rewritten) {
        // One segment may take the place of several.
        database_.execute(
            "UPDATE OR REPLACE segments SET file = ?, commit_number = ?, schema_version = ?, "
            "rows = ?, bytes = ?, checksum = ?, replayed = ? WHERE file = ?",
            segment.file, segment.commit, segment.schema_version, segment.rows, segment.bytes,
            segment.checksum, segment.replayed, file);
      }
      if (alteration.conversion) {
        database_.execute(
            "UPDATE tables SET reclaimed_through = delivered_through WHERE name = ?1 AND EXISTS ("
            "SELECT 1 FROM segments WHERE table_name = ?1 AND commit_number <= delivered_through)",
            alteration.table);
        database_.execute(
            "DELETE FROM segments WHERE table_name = ?1 AND "
            "commit_number <= (SELECT delivered_through FROM tables WHERE name = ?1)",
            alteration.table);
      }
      database_.execute("UPDATE tables SET schema_is_settled = 1 WHERE name = ?", alteration.table);
      database_.execute("UPDATE wal SET revision = revision + 1, alteration = ''");
    });
  }

  void reset(Forget what) override {
    const WalState old = state();
    int highest_id =
        std::max(old.spent_field_ids, old.alteration ? old.alteration->after.last_id : 0);
    for (const auto& [name, table] : old.tables)
      highest_id = std::max(highest_id, table.schema.last_id);
    write([&] {
      for (const auto& [name, table] : old.tables) {
        for (const Segment& segment : table.segments) receipts_.discard_if_owed(segment);
        database_.execute("INSERT OR REPLACE INTO notes VALUES (?, '1')", reset_topic(name));
      }
      // Nothing is owed to a sink any more, so one whose table has been dropped can start afresh.
      database_.execute_script(R"sql(
        UPDATE tables SET schema_is_settled = 1, reclaimed_through = 0, (rows, bytes) = (
          SELECT max(0, tables.rows - coalesce(sum(segments.rows), 0)),
                 max(0, tables.bytes - coalesce(sum(segments.bytes), 0))
          FROM segments WHERE table_name = name AND commit_number > delivered_through);
        UPDATE tables SET displaced_rows = min(displaced_rows, rows);
        DELETE FROM segments;
        DELETE FROM provenance;
        INSERT INTO provenance SELECT name, -1, '', rows - displaced_rows, 0, 0 FROM tables
          WHERE rows > displaced_rows;
        UPDATE wal SET revision = revision + 1, alteration = '';
      )sql");
      database_.execute("DELETE FROM positions WHERE instr(key, ?) != 1",
                        std::string(kKeptThroughReset));
      if (what == Forget::kProgress) return;
      database_.execute("UPDATE wal SET spent_field_ids = ?", highest_id);
      database_.execute_script("DELETE FROM tables; DELETE FROM schemas; DELETE FROM provenance");
    });
  }

 private:
  WalState read_state(const std::optional<std::string>& table) {
    const auto select = [&](std::string_view rows, std::string_view of_table,
                            std::string_view order = {}) {
      return table ? database_.query(fmt::format("{} WHERE {} {}", rows, of_table, order), *table)
                   : database_.query(fmt::format("{} {}", rows, order));
    };
    const sqlite::Transaction snapshot(database_, Mode::kRead);
    const auto wal = single("SELECT id, revision, spent_field_ids, alteration FROM wal");
    WalState state{.id = wal.text(0),
                   .last_commit = last_commit(),
                   .revision = wal.integer(1),
                   .spent_field_ids = static_cast<int>(wal.integer(2))};
    if (!wal.text(3).empty()) state.alteration = alteration_from_json(wal.text(3));
    for (auto row = select("SELECT name, json, rows, bytes, delivered_through, reclaimed_through, "
                           "schema_is_settled, displaced_rows FROM tables "
                           "LEFT JOIN schemas ON table_name = name AND version = schema_version",
                           "name = ?");
         row.next();) {
      state.tables[row.text(0)] = {schema_from_json(row.text(1)),
                                   row.integer(2),
                                   row.integer(3),
                                   row.integer(4),
                                   row.integer(5),
                                   {},
                                   row.integer(6) != 0,
                                   row.integer(7)};
    }
    for (auto row = select("SELECT file, table_name, commit_number, committed_at_ms, "
                           "schema_version, rows, bytes, checksum, replayed, replaces "
                           "FROM segments LEFT JOIN commits ON number = commit_number",
                           "table_name = ?", "ORDER BY file");
         row.next();) {
      state.tables[row.text(1)].segments.push_back(
          {row.text(0), row.text(1), row.integer(2), row.integer(3),
           static_cast<int>(row.integer(4)), row.integer(5), row.integer(6),
           static_cast<std::uint64_t>(row.integer(7)), row.text(8),
           parse_replacement(row.text(9))});
    }
    for (auto row = select("SELECT topic, text FROM notes",
                           "substr(topic, instr(topic, '/') + 1) IN (?, topic)");
         row.next();) {
      state.notes.emplace(row.text(0), row.text(1));
    }
    for (auto row = select("SELECT * FROM held", "table_name = ?", "ORDER BY place"); row.next();) {
      state.held.push_back({row.text(1), row.integer(2), row.integer(3), row.text(4),
                            static_cast<std::uint64_t>(row.integer(5))});
    }
    return state;
  }

  void migrate() {
    sqlite::Transaction transaction(database_, Mode::kWrite);
    // Another process may have got here first.
    const std::int64_t version = single("PRAGMA user_version").integer(0);
    for (const char* step : kJournalMigrations | std::views::drop(version - 1)) {
      database_.execute_script(step);
    }
    database_.execute(fmt::format("PRAGMA user_version = {}", kFormatVersion));
    transaction.commit();
  }

  template <typename Statements>
  void write(Statements statements) {
    sqlite::Transaction transaction(database_, Mode::kWrite);
    if (single("SELECT writer FROM wal").text(0) != writer_) throw superseded(name_);
    statements();
    transaction.commit();
  }

  void set_delivered(const std::string& table, std::int64_t commit) {
    database_.execute("UPDATE tables SET delivered_through = ? WHERE name = ?", commit, table);
  }

  void insert_schema(const std::string& table, const Schema& schema) {
    database_.execute("INSERT INTO schemas VALUES (?, ?, ?)", table, schema.version,
                      schema_to_json(schema));
    database_.execute(
        "INSERT INTO tables (name, schema_version) VALUES (?1, ?2) "
        "ON CONFLICT DO UPDATE SET schema_version = ?2",
        table, schema.version);
  }

  /// They are of one table.
  void insert_segments(std::span<const Segment> segments) {
    auto insert = database_.prepare("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, '', ?)");
    std::int64_t bytes = 0;
    for (const Segment& segment : segments) {
      const std::string replaces = format_replacement(segment.replaces);
      insert
          .bind(segment.file, segment.table, segment.commit, segment.schema_version, segment.rows,
                segment.bytes, segment.checksum, replaces)
          .next();
      bytes += segment.bytes;
    }
    database_.execute("UPDATE tables SET rows = rows + ?, bytes = bytes + ? WHERE name = ?",
                      count_rows(segments), bytes, segments.front().table);
  }

  void update_provenance(const Commit& commit) {
    constexpr std::string_view kEntry =
        "FROM provenance WHERE table_name = ?1 AND file_id = ?2 AND partition_hash = ?3";
    for (const auto& [table, file, partition] : commit.displaced) {
      database_.execute(fmt::format("UPDATE tables SET displaced_rows = displaced_rows + "
                                    "(SELECT rows {}) WHERE name = ?1",
                                    kEntry),
                        table, file, partition);
      database_.execute(fmt::format("DELETE {}", kEntry), table, file, partition);
    }
    if (commit.provenance.empty()) return;
    auto upsert = database_.prepare(
        "INSERT INTO provenance VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
        "SET rows = rows + ?4, file_column = iif(file_column = ?5, ?5, 0)");
    for (const auto& [origin, added] : commit.provenance) {
      upsert
          .bind(origin.table, origin.file, origin.partition, added.rows, added.file_column,
                commit.number)
          .next();
    }
  }

  void insert_held(const HeldRows& held, std::int64_t committed_at_ms) {
    database_.execute("INSERT INTO held VALUES (NULL, ?, ?, ?, CAST(? AS BLOB), ?)", held.table,
                      committed_at_ms, held.rows, held.bytes, held.checksum);
    database_.execute("UPDATE tables SET rows = rows + ? WHERE name = ?", held.rows, held.table);
  }

  /// Their segments have counted the rows again.
  void release_held() {
    database_.execute_script(R"sql(
      UPDATE tables SET rows = tables.rows - sealed.rows
      FROM (SELECT table_name, sum(rows) AS rows FROM held GROUP BY table_name) AS sealed
      WHERE table_name = name;
      DELETE FROM held;
    )sql");
  }

  /// Keeps only the sum, as commit 0, of the commits that no segment needs.
  void fold_commits_before(std::int64_t number) {
    constexpr std::string_view kUnneeded =
        "FROM commits WHERE number < ? AND number NOT IN (SELECT commit_number FROM segments)";
    database_.execute(fmt::format("INSERT OR REPLACE INTO commits SELECT 0, max(committed_at_ms), "
                                  "sum(read), sum(committed), sum(deadlettered), sum(filtered) {} "
                                  "HAVING count(*) > 0",
                                  kUnneeded),
                      number);
    database_.execute(fmt::format("DELETE {} AND number > 0", kUnneeded), number);
  }

  std::int64_t last_commit() { return single("SELECT max(number) FROM commits").integer(0); }

  sqlite::Statement single(std::string_view sql) {
    sqlite::Statement row = database_.query(sql);
    if (!row.next()) throw damaged(name_, "it has lost its identity");
    return row;
  }

  std::string name_;
  std::shared_ptr<sqlite::Database> owner_;
  sqlite::Database& database_;
  SqliteReceipts receipts_{database_};
  std::string writer_ = random_uuid();
};

}  // namespace

void create_journal_in(sqlite::Database& database) {
  sqlite::Transaction transaction(database, Mode::kWrite);
  database.execute_script(kJournalTables);
  database.execute("INSERT INTO wal VALUES (?, '')", random_uuid());
  for (const char* step : kJournalMigrations) database.execute_script(step);
  database.execute(fmt::format("PRAGMA user_version = {}", kFormatVersion));
  transaction.commit();
}

std::unique_ptr<Journal> open_journal_in(std::shared_ptr<sqlite::Database> database,
                                         std::string name) {
  return std::make_unique<SqliteJournal>(std::move(database), std::move(name));
}

void create_sqlite_journal(const std::filesystem::path& file, Disk& disk) {
  const std::filesystem::path temporary = temporary_sibling(file);
  {
    sqlite::Database database(temporary, sqlite::Open::kCreate);
    create_journal_in(database);
    // In this mode readers never hold up the writer.
    database.execute_script("PRAGMA journal_mode = WAL");
  }
  disk.rename(temporary, file);
  disk.sync_folder(file.parent_path());
}

std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file) {
  return open_journal_in(std::make_shared<sqlite::Database>(file, sqlite::Open::kExisting), file);
}

void verify_sqlite_journal(const std::filesystem::path& file) {
  sqlite::Database database(file, sqlite::Open::kExisting);
  auto verdict = database.query("PRAGMA integrity_check(1)");
  if (verdict.next() && verdict.text(0) != "ok") throw damaged(file, verdict.text(0));
}

}  // namespace skippr

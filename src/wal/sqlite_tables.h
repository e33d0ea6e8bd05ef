// The journal's tables, as docs/format.md describes them. Released text never changes.
#pragma once

#include <array>

#include "wal/journal.h"

namespace skippr {

/// Format version 1. Every journal, a new one too, gets further by the migrations.
inline constexpr const char* kJournalTables = R"sql(
  CREATE TABLE wal (id TEXT NOT NULL, writer TEXT NOT NULL);
  CREATE TABLE commits (
    number INTEGER PRIMARY KEY, committed_at_ms INTEGER NOT NULL, read INTEGER NOT NULL,
    committed INTEGER NOT NULL, deadlettered INTEGER NOT NULL, filtered INTEGER NOT NULL);
  CREATE TABLE tables (
    name TEXT PRIMARY KEY, schema_version INTEGER NOT NULL,
    rows INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL DEFAULT 0,
    delivered_through INTEGER NOT NULL DEFAULT 0, reclaimed_through INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE schemas (
    table_name TEXT NOT NULL, version INTEGER NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (table_name, version));
  CREATE TABLE segments (
    file TEXT PRIMARY KEY, table_name TEXT NOT NULL, commit_number INTEGER NOT NULL,
    schema_version INTEGER NOT NULL, rows INTEGER NOT NULL, bytes INTEGER NOT NULL,
    checksum INTEGER NOT NULL, replayed TEXT NOT NULL DEFAULT '') WITHOUT ROWID;
  CREATE TABLE positions (
    key TEXT PRIMARY KEY, version TEXT NOT NULL, cursor TEXT NOT NULL) WITHOUT ROWID;
)sql";

/// The first leads from version 1 to 2.
inline constexpr std::array<const char*, kFormatVersion - 1> kJournalMigrations = {R"sql(
  ALTER TABLE segments ADD COLUMN replaces TEXT NOT NULL DEFAULT '';
  CREATE TABLE held (
    place INTEGER PRIMARY KEY, table_name TEXT NOT NULL, committed_at_ms INTEGER NOT NULL,
    rows INTEGER NOT NULL, bytes BLOB NOT NULL, checksum INTEGER NOT NULL);
  ALTER TABLE tables ADD COLUMN schema_is_settled INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE wal ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE wal ADD COLUMN spent_field_ids INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE wal ADD COLUMN alteration TEXT NOT NULL DEFAULT '';
  CREATE TABLE notes (topic TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;
)sql",
                                                                                   R"sql(
  CREATE TABLE receipts (
    first_commit INTEGER PRIMARY KEY, last_commit INTEGER NOT NULL, writer TEXT NOT NULL,
    began_at_ms INTEGER NOT NULL, ended_at_ms INTEGER NOT NULL, read INTEGER NOT NULL,
    committed INTEGER NOT NULL, deadlettered INTEGER NOT NULL, filtered INTEGER NOT NULL);
  CREATE TABLE receipt_rows (
    first_commit INTEGER NOT NULL, table_name TEXT NOT NULL, rows INTEGER NOT NULL,
    discarded INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (first_commit, table_name)) WITHOUT ROWID;
  INSERT INTO receipts SELECT 1, max(number), '', min(committed_at_ms), max(committed_at_ms),
    sum(read), sum(committed), sum(deadlettered), sum(filtered) FROM commits HAVING count(*) > 0;
  INSERT INTO receipt_rows SELECT 1, name, rows, 0 FROM tables;
  INSERT INTO notes SELECT 'reset/' || name, '1' FROM tables, wal WHERE revision > 0;
)sql",
                                                                                   R"sql(
  ALTER TABLE tables ADD COLUMN displaced_rows INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE provenance (
    table_name TEXT NOT NULL, file_id INTEGER NOT NULL, partition_hash TEXT NOT NULL,
    rows INTEGER NOT NULL, file_column INTEGER NOT NULL, commit_number INTEGER NOT NULL,
    PRIMARY KEY (table_name, file_id, partition_hash)) WITHOUT ROWID;
  INSERT INTO provenance SELECT name, -1, '', rows, 0, 0 FROM tables WHERE rows > 0;
  DELETE FROM positions WHERE key GLOB 'skippr://partitions/*';
)sql"};

}  // namespace skippr

"""A Postgres mirror follows its source's migrations, or that table alone stops."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from postgres_mirror import PARTITIONED, ROWS, TABLE
from postgres_server import PASSWORD
from service import Service

OTHER = "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1);"
CURSOR = {"mode": "snapshot", "source": {"cursor_field": "id"}}
MODES = {"changes": {}, "snapshots": {"mode": "snapshot"}, "increments": CURSOR}


@pytest.fixture
def loaded(mirror):
    mirror.sql(TABLE + ROWS + OTHER)
    mirror.sync()
    return mirror


def assert_same_table(mirror):
    """Returns the report of the sync that made it so."""
    report = mirror.assert_equal_after_sync()
    fields = mirror.project.iceberg("postgres_t").schema().fields
    assert [field.name for field in fields] == [name for name, _ in mirror.columns()]
    return report


def assert_follows(mirror, steps):
    """Each step is a statement, and how many rows it takes to follow it."""
    for statement, rows in steps:
        mirror.sql(statement)
        assert assert_same_table(mirror)["read"] == rows, statement


def assert_stops_alone(mirror, message):
    """`t` fails every run, and `u` goes on. Returns what the last run said."""
    for _ in range(2):
        mirror.sql("INSERT INTO u SELECT max(id) + 1 FROM u")
        stderr = mirror.sync(status=1)["stderr"]
        assert message in stderr
        assert mirror.lake(table="u") == mirror.source(table="u")
    return stderr


def test_a_table_is_copied_again_only_where_changes_cannot_tell_of_its_rows(loaded):
    steps = [
        ("TRUNCATE t; INSERT INTO t VALUES (5, 5), (6, 6), (7, 7)", 3),
        ("ALTER TABLE t ADD plain date", 0),
        ("UPDATE t SET plain = '2031-03-04' WHERE id = 5", 1),
        ("VACUUM FULL t", 0),
        ("ALTER TABLE t ADD x int; ALTER TABLE t ALTER x SET DEFAULT 1; UPDATE t SET n = 4", 3),
        ("ALTER TABLE t ADD filled int DEFAULT 7; ALTER TABLE t ALTER filled DROP DEFAULT", 3),
        ("ALTER TABLE t ADD drawn float8 DEFAULT random()", 3),
        ("ALTER TABLE t ALTER n TYPE int USING n * 2", 3),
        ("ALTER TABLE t ALTER n TYPE bigint USING n * 1e10", 3),
        ("ALTER TABLE t ALTER n TYPE text USING 'n' || n; UPDATE t SET n = n || '!'", 3),
        ("ALTER TABLE t DROP filled, ADD filled int", 3),
        ("ALTER TABLE t RENAME drawn TO chosen", 3),
        ("ALTER TABLE t DROP body", 3),
        ("ALTER TABLE t ADD y int; UPDATE t SET y = 1; ALTER TABLE t DROP y", 3),
        ("ALTER TABLE t ALTER id TYPE bigint USING id * 1e10", 3),
        ("ALTER TABLE t RENAME id TO code", 3),
        ("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n, code)", 3),
        ("UPDATE t SET code = code + 1", 6),
        ("TRUNCATE t", 0),
        ("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (9)", 1),
    ]
    assert_follows(loaded, steps)


@pytest.mark.oldest_postgres_too
def test_partitions_come_and_go(mirror):
    mirror.sql(PARTITIONED + ROWS)
    mirror.configure(source={"tables": ["t"]})
    mirror.sync()
    steps = [
        ("UPDATE t SET n = 0; UPDATE t SET id = 4 WHERE id = 1", 5),
        ("CREATE TABLE next PARTITION OF t FOR VALUES FROM (10) TO (20)", 0),
        (
            "CREATE TABLE rest (LIKE t); INSERT INTO rest VALUES (20, 1);"
            "ALTER TABLE t ATTACH PARTITION rest DEFAULT",
            1,
        ),
        ("ALTER TABLE t ADD filled int DEFAULT 7; ALTER TABLE t ALTER filled DROP DEFAULT", 4),
        (
            "ALTER TABLE t DETACH PARTITION rest; UPDATE rest SET id = 21;"
            "ALTER TABLE t ATTACH PARTITION rest DEFAULT",
            4,
        ),
        ("ALTER TABLE t DETACH PARTITION rest", 3),
        (
            "CREATE TABLE brief PARTITION OF t FOR VALUES FROM (30) TO (40);"
            "INSERT INTO t VALUES (30); DROP TABLE brief",
            3,
        ),
        ("TRUNCATE low", 2),
        ("DROP TABLE high", 0),
    ]
    assert_follows(mirror, steps)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_follows_columns_and_the_types_that_they_use(mirror, mode):
    mirror.sql("""
        CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE pair AS (a int, b mood);
        CREATE TABLE t (id int PRIMARY KEY, v int, gone int, m mood, p pair);
        INSERT INTO t VALUES (1, 10, 0, 'glad', (1, 'glad')), (2, 20, 0, 'glad', (2, 'glad'))""")
    mirror.configure(**MODES[mode])
    mirror.sync()
    for migration in (
        "ALTER TABLE t ALTER v TYPE numeric(10,2); INSERT INTO t VALUES (3, 1.5)",
        "ALTER TABLE t DROP gone",
        "ALTER TYPE mood RENAME VALUE 'glad' TO 'happy'",
        "ALTER TYPE pair ADD ATTRIBUTE c int",
    ):
        mirror.sql(migration)
        assert_same_table(mirror)


def test_increments_keep_deleted_rows_through_a_migration_unless_forced(mirror):
    mirror.sql(TABLE + ROWS + OTHER)
    mirror.configure(**CURSOR)
    mirror.sync()
    mirror.sql("DELETE FROM t WHERE id = 1; ALTER TABLE t DROP body")
    assert "--namespace postgres_t --force" in assert_stops_alone(mirror, "has 1 row that")
    assert len(mirror.lake()) == 3
    mirror.project.run("sync", "--full-refresh", "--namespace", "postgres_t", "--force")
    assert_same_table(mirror)


def test_a_postgres_sink_follows_with_no_leftovers(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.use_postgres_sink()
    mirror.sync()
    mirror.sql("ALTER TABLE t DROP body, ALTER n TYPE numeric(9,2), ADD day date")
    mirror.sql("ALTER TABLE t RENAME id TO code; UPDATE t SET n = n / 4")
    mirror.sync()
    assert sorted(mirror.columns("copy.postgres_t")) == sorted(mirror.columns())
    assert mirror.source("code, n, day", "copy.postgres_t") == mirror.source()


def test_replacing_a_table_in_the_sink_never_cascades_to_another(mirror):
    mirror.sql(TABLE + ROWS + OTHER)
    mirror.use_postgres_sink("snapshot")
    mirror.sync()
    mirror.sql("""
        ALTER TABLE copy.postgres_t ADD PRIMARY KEY (id);
        CREATE TABLE copy.notes (
            id int CONSTRAINT about REFERENCES copy.postgres_t ON DELETE CASCADE);
        INSERT INTO copy.notes VALUES (1)""")
    assert "by its foreign key about" in mirror.sync(status=1)["stderr"]
    mirror.sql("ALTER TABLE copy.notes DROP CONSTRAINT about")
    mirror.sync()
    assert mirror.source(table="copy.notes") == [[1]]


def test_a_key_that_was_another_for_a_while_merges_no_rows(loaded):
    loaded.sql("""
        ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, n);
        INSERT INTO t VALUES (1, 7); DELETE FROM t WHERE n = 7;
        ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id)""")
    assert_same_table(loaded)


def test_what_alter_table_did_outlasts_a_migration(loaded):
    alter = ("query", "--sql")
    refused = loaded.project.run(*alter, "ALTER TABLE p.postgres_t RENAME id TO code", status=1)
    assert "must keep that name" in refused.stderr
    loaded.project.run(*alter, "ALTER TABLE p.postgres_t RENAME COLUMN body TO essay")
    loaded.sql("ALTER TABLE t DROP n")
    loaded.sync()
    assert loaded.lake("id, essay") == loaded.source()


@pytest.mark.parametrize("mode", MODES)
def test_a_number_with_no_precision_is_exact_as_its_scale_grows(mirror, mode):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, v numeric); INSERT INTO t VALUES (0, 998.73)")
    mirror.configure(**MODES[mode])
    for key, value in enumerate(["6850", "0.125", "1 / 3.0"], 1):
        mirror.sql(f"INSERT INTO t VALUES ({key}, {value})")
        assert_same_table(mirror)
    assert mirror.project.query("SELECT max(v) = 6850 FROM p.postgres_t") == [[True]]


def test_a_number_that_no_decimal_holds_beside_the_others_makes_its_column_text(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, v numeric); INSERT INTO t VALUES (1, 1.5)")
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (2, 1e-30)")
    assert_same_table(mirror)
    mirror.sql("INSERT INTO t VALUES (3, 1e20)")
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (4, 1.5), (5, 0.125)")
    assert mirror.sync()["read"] == 2
    assert mirror.lake() == mirror.source("id, v::text")


def test_a_change_that_does_not_fit_stops_its_table_until_it_is_mended(mirror):
    mirror.sql(OTHER + "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, '1')")
    mirror.configure(namespaces={"postgres_t": {"columns": {"v": "long"}}}, max_deadletters=9)
    mirror.sync()
    mirror.sql("UPDATE t SET v = 'abc'")
    assert_stops_alone(mirror, "is not exactly a long")
    assert mirror.lake() == [[1, 1]]
    status = json.loads(mirror.project.run("status", "--output", "json").stdout)
    assert "postgres_t has stopped" in json.dumps(status)
    mirror.configure()
    assert_same_table(mirror)


def test_a_log_that_has_stopped_misses_no_change(mirror):
    mirror.sql(OTHER + "CREATE TABLE t (id int PRIMARY KEY, v text)")
    mirror.sql("ALTER TABLE t REPLICA IDENTITY FULL")
    log = {"write_policy": "append"}
    mirror.configure(namespaces={"postgres_t": log})
    mirror.sql("INSERT INTO t VALUES (1, 'a')")
    mirror.sync()
    mirror.sql("ALTER TABLE t REPLICA IDENTITY DEFAULT; UPDATE t SET v = 'b'")
    assert_stops_alone(mirror, "REPLICA IDENTITY FULL")
    mirror.sql("UPDATE t SET v = 'c'; ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.sync()
    mirror.sql("UPDATE t SET v = 'd'")
    assert mirror.sync()["read"] == 1
    assert [v for _, v in mirror.lake("_skippr_order_token, v")] == ["a", "b", "c", "d"]
    assert mirror.lake(table="u") == mirror.source(table="u")


@pytest.mark.parametrize(
    ("migration", "message", "cure"),
    [
        ("ALTER TABLE t DROP CONSTRAINT t_pkey", "no primary key", "ADD PRIMARY KEY (id)"),
        ("CREATE TABLE other.heir () INHERITS (t)", "inherit from it", None),
    ],
)
def test_a_table_that_cannot_be_mirrored_stops_alone(loaded, migration, message, cure):
    loaded.sql("CREATE SCHEMA other;" + migration)
    assert_stops_alone(loaded, message)
    loaded.sql("UPDATE t SET n = 0; DELETE FROM t WHERE id = 1")
    loaded.sql(f"ALTER TABLE t {cure}" if cure else "DROP TABLE other.heir")
    assert_same_table(loaded)


def test_an_unlogged_partition_stops_its_table(mirror):
    mirror.sql(PARTITIONED + OTHER + "CREATE UNLOGGED TABLE rest PARTITION OF t DEFAULT")
    assert_stops_alone(mirror, "unlogged or foreign partitions")


def test_a_generated_column_that_changes_lack_is_left_out_only_on_request(mirror):
    mirror.sql(OTHER + TABLE + ROWS + "CREATE PUBLICATION mine FOR TABLE t, u")
    mirror.sql("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * n) STORED")
    source = {"publication_name": "mine"}
    mirror.configure(source=source)
    assert_stops_alone(mirror, "drop_fields")
    mirror.configure(source=source, transform={"drop_fields": ["twice"]})
    mirror.assert_equal_after_sync("id, n, body")
    mirror.sql("ALTER TABLE t ALTER twice DROP EXPRESSION")
    mirror.configure(source=source)
    assert_same_table(mirror)


def test_rows_are_not_merged_by_a_part_of_a_generated_key(mirror):
    mirror.sql("""
        CREATE TABLE t (id int, e text, k text GENERATED ALWAYS AS (lower(e)) STORED,
                        PRIMARY KEY (id, k));
        INSERT INTO t VALUES (1, 'A'), (1, 'B'); CREATE PUBLICATION mine FOR TABLE t""")
    mirror.configure(source={"publication_name": "mine"})
    assert "part of its key" in mirror.sync(status=1)["stderr"]
    mirror.configure("snapshot")
    assert assert_same_table(mirror)["read"] == 2


@pytest.mark.parametrize("mode", ["changes", "snapshots"])
def test_a_dropped_table_fails_the_run_until_its_mirror_is_emptied(mirror, mode):
    mirror.sql(TABLE + ROWS + OTHER)
    mirror.configure(**MODES[mode])
    mirror.sync()
    mirror.sql("DROP TABLE t")
    assert "--namespace postgres_t --force" in assert_stops_alone(mirror, "no longer has")
    assert len(mirror.lake()) == 3
    mirror.project.run("sync", "--full-refresh", "--namespace", "postgres_t", "--force")
    mirror.sync()
    assert mirror.lake() == []


def test_a_named_table_that_is_dropped_stops_alone(loaded):
    loaded.configure(source={"tables": ["t", "u"]})
    loaded.sql("DROP TABLE t")
    assert_stops_alone(loaded, "Take it out of `tables`")
    loaded.configure(source={"tables": ["u"]})
    loaded.sync()
    assert len(loaded.lake()) == 3


def test_rows_that_a_policy_hides_stay_in_the_mirror(mirror):
    user = mirror.database.name
    mirror.sql(f"{TABLE} {ROWS} {OTHER} CREATE USER {user} PASSWORD '{PASSWORD}'")
    mirror.sql(f"GRANT SELECT ON t, u TO {user}")
    mirror.configure("snapshot", source={"user": user})
    mirror.sync()
    mirror.sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert_stops_alone(mirror, "BYPASSRLS")
    assert len(mirror.lake()) == 3
    mirror.sql(f"ALTER ROLE {user} BYPASSRLS; UPDATE t SET n = 0")
    assert_same_table(mirror)


def test_a_copy_of_a_parent_has_the_rows_of_its_heirs(mirror):
    mirror.sql(TABLE + ROWS + "CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (4, 4)")
    mirror.configure("snapshot")
    assert_same_table(mirror)


def test_only_public_is_loaded_unless_the_pipeline_has_other_tables(mirror):
    mirror.sql("""
        CREATE TABLE t (id int PRIMARY KEY); CREATE SCHEMA auth;
        CREATE TABLE auth.kept (id int PRIMARY KEY); CREATE TABLE auth.keys (id int PRIMARY KEY)""")
    mirror.configure(source={"tables": ["auth.kept"]})
    mirror.sync()
    mirror.configure()
    mirror.sql("INSERT INTO auth.kept VALUES (1)")
    mirror.sync()
    tables = mirror.project.query("SELECT name FROM (SHOW ALL TABLES) ORDER BY 1")
    assert tables == [["postgres_auth_kept"], ["postgres_t"]]
    assert mirror.lake(table="auth_kept") == [[1]]


def test_cdc_only_misses_no_row_of_a_new_table(mirror):
    mirror.sql(OTHER)
    mirror.configure("cdc_only")
    mirror.sync()
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.sql("INSERT INTO u VALUES (2)")
    assert_same_table(mirror)
    assert mirror.lake(table="u") == [[2]]


def test_cdc_only_copies_a_named_table_that_has_come_back(mirror):
    create = "CREATE TABLE t (id int PRIMARY KEY);"
    mirror.sql(OTHER + create)
    mirror.configure("cdc_only", source={"tables": ["t", "u"]})
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (1)")
    mirror.sync()
    mirror.sql("DROP TABLE t")
    mirror.sync(status=1)
    mirror.sql(create + "INSERT INTO t VALUES (2)")
    assert_same_table(mirror)


def test_the_last_table_to_lose_its_key_can_still_be_updated(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.sync()
    mirror.sql("ALTER TABLE t DROP CONSTRAINT t_pkey")
    mirror.sync(status=1)
    mirror.sql("UPDATE t SET n = 0; ALTER TABLE t ADD PRIMARY KEY (id)")
    assert_same_table(mirror)


def test_a_running_sync_follows_a_migration_and_takes_up_a_mended_table(loaded):
    def rows(table):
        query = ("query", "--format", "jsonl", "--sql", f"FROM p.{table} ORDER BY id")
        return [
            json.loads(line, parse_float=Decimal)
            for line in loaded.project.run(*query, status=None).stdout.splitlines()
        ]

    with Service(loaded.project) as service:
        service.until(lambda: loaded.slots("active") == [[True]])
        loaded.sql("ALTER TABLE t DROP body, ALTER n TYPE numeric(3,1); UPDATE t SET n = 0.5")
        service.until(lambda: rows("postgres_t") == [{"id": n, "n": 0.5} for n in (1, 2, 3)])
        loaded.sql("ALTER TABLE u DROP CONSTRAINT u_pkey; INSERT INTO u VALUES (2)")
        service.until(lambda: "cannot replicate u" in str(service.events("sync_error")))
        loaded.sql("ALTER TABLE u ADD PRIMARY KEY (id)")
        service.until(lambda: len(rows("postgres_u")) == 2)
        service.stop()


SHIFT = "UPDATE t SET id = id + 1"
FULL = "ALTER TABLE t REPLICA IDENTITY FULL;"
DROP_KEY = "ALTER TABLE t DROP CONSTRAINT t_pkey"
ADD_KEY = "ALTER TABLE t ADD PRIMARY KEY (id)"
DUPLICATE = "INSERT INTO t VALUES (1, 7); DELETE FROM t WHERE n = 7"


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("table", [TABLE, PARTITIONED], ids=["plain", "partitioned"])
def test_a_table_is_copied_again_after_its_key_was_not_enforced(mirror, table):
    mirror.sql(table + ROWS)
    mirror.configure(source={"tables": ["t"]})
    mirror.sync()
    wider = f"{DROP_KEY}, ADD PRIMARY KEY (id, n); {SHIFT}; {DROP_KEY}; {ADD_KEY}"
    assert_follows(mirror, [(wider, 3)])
    for name in ("t", "low", "high") if table == PARTITIONED else ("t",):
        mirror.sql(f"ALTER TABLE {name} REPLICA IDENTITY FULL")
    steps = [
        (f"{DROP_KEY}; {SHIFT}; {ADD_KEY}", 3),
        (f"{DROP_KEY}; {ADD_KEY} DEFERRABLE; {SHIFT}", None),
        (f"{DROP_KEY}; {ADD_KEY}", 3),
        (f"{DROP_KEY}; INSERT INTO t VALUES (4, 7); DELETE FROM t WHERE n = 7; {ADD_KEY}", 3),
        ("REINDEX TABLE t" if table == TABLE else "REINDEX TABLE high", 0),
        ("CREATE UNIQUE INDEX spare ON t (id)", 0),
        (f"{DROP_KEY}; UPDATE t SET n = 0 WHERE id = 4; {ADD_KEY}", 1),
    ]
    for statement, rows in steps:
        mirror.sql(statement)
        if rows is not None:
            assert assert_same_table(mirror)["read"] == rows, statement


@pytest.mark.parametrize("key", ["PRIMARY KEY DEFERRABLE", ""])
def test_rows_that_share_a_configured_key_within_a_transaction_are_not_lost(mirror, key):
    mirror.sql(TABLE.replace("PRIMARY KEY", key) + ROWS + FULL)
    mirror.configure(primary_key="id")
    mirror.sync()
    assert_follows(mirror, [("UPDATE t SET n = 0 WHERE id = 1; DELETE FROM t WHERE id = 3", 2)])
    for statement in (DUPLICATE.replace(";", "; GRANT SELECT ON t TO PUBLIC;"), SHIFT):
        mirror.sql(f"BEGIN; SET CONSTRAINTS ALL DEFERRED; {statement}; COMMIT")
        assert_same_table(mirror)


def test_a_running_sync_applies_no_change_by_a_key_that_was_not_enforced(loaded):
    loaded.sql(FULL)
    with Service(loaded.project) as service:
        service.until(lambda: loaded.slots("active") == [[True]])
        before = loaded.lake()
        loaded.sql(f"{DROP_KEY}; {SHIFT}; {ADD_KEY}")
        service.until(lambda: loaded.lake() != before)
        assert loaded.lake() == loaded.source()
        service.stop()


@pytest.mark.parametrize("mode", ["changes", "increments"])
def test_a_table_whose_indexes_were_not_recorded_is_read_once_more(mirror, mode):
    mirror.sql(TABLE + ROWS)
    mirror.configure(**MODES[mode])
    mirror.sync()
    with closing(sqlite3.connect(mirror.project.state / "journal.db")) as journal, journal:
        find = "SELECT key, cursor FROM positions WHERE key GLOB '*tables' OR key GLOB '*copied'"
        ((key, line),) = journal.execute(find)
        earlier = line.rsplit(" ", 2)[0] + "\n"
        journal.execute("UPDATE positions SET cursor = ? WHERE key = ?", (earlier, key))
    assert [assert_same_table(mirror)["read"] for _ in range(2)] == [3, 0]


def test_increments_restore_a_row_that_a_duplicate_had_displaced(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.configure(**CURSOR, primary_key="id", write_policy="merge_by_key")
    mirror.sync()
    mirror.sql(f"{DROP_KEY}; INSERT INTO t VALUES (1, 7)")
    mirror.sync()
    assert_follows(mirror, [(f"DELETE FROM t WHERE n = 7; {ADD_KEY}", 3)])


def test_increments_are_copied_again_when_a_key_needs_a_wider_number(mirror):
    mirror.sql("CREATE TABLE t (id numeric PRIMARY KEY, u serial); INSERT INTO t VALUES (1)")
    mirror.configure("snapshot", source={"cursor_field": "u"})
    mirror.sync()
    for key, rows in (("2.5", 2), ("3.50", 1), ("1e20", 4)):
        assert_follows(mirror, [(f"INSERT INTO t VALUES ({key})", rows)])
    mirror.sql("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (0.125)")
    assert "--namespace postgres_t --force" in mirror.sync(status=1)["stderr"]
    assert "missing: id = 0.125" in mirror.project.run("verify", "--source", status=1).stdout
    mirror.project.run("sync", "--full-refresh", "--namespace", "postgres_t", "--force")
    assert assert_same_table(mirror)["read"] == 0


def test_increments_name_a_change_of_the_sources_key(mirror):
    mirror.sql(TABLE + ROWS + OTHER + "CREATE TABLE heir (LIKE t INCLUDING ALL)")
    mirror.configure("snapshot", source={"cursor_field": "id", "tables": ["t", "u"]})
    mirror.sync()
    for migration, cause in (
        ("INSERT INTO heir VALUES (4, 4); ALTER TABLE heir INHERIT t", "now inherit from it"),
        (
            f"{DROP_KEY}, ADD PRIMARY KEY (id, n);"
            "INSERT INTO t SELECT * FROM heir; DROP TABLE heir",
            "tells its rows apart has changed",
        ),
        (DROP_KEY, "has lost its primary key"),
    ):
        mirror.sql(migration)
        stderr = assert_stops_alone(mirror, cause)
        mirror.project.run(*stderr.split("`")[1].split())
        assert assert_same_table(mirror)["read"] == 0


def test_a_key_that_the_config_names_can_be_renamed_with_no_write_policy(loaded):
    rename = ("query", "--sql", "ALTER TABLE p.postgres_t RENAME id TO code")
    loaded.configure(namespaces={"postgres_t": {"primary_key": ["id"]}})
    assert "`primary_key` names id" in loaded.project.run(*rename, status=1).stderr
    loaded.configure(namespaces={"postgres_t": {"primary_key": ["code"]}})
    loaded.project.run(*rename)
    loaded.sql("ALTER TABLE t RENAME id TO code; UPDATE t SET n = 0 WHERE code = 1")
    loaded.sync()
    assert loaded.lake("code, n, body") == loaded.source()

"""`cursor_field`: every new row is loaded once, or its table stops."""

import re
import sqlite3
from contextlib import closing

import pytest

from postgres_mirror import Mirror

KEYS = pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["merge", "append"])


def start(mirror, key="", *, view=False, reader=None):
    """Loads three rows by the cursor `at`, from the table `t` or from a view of it."""
    mirror.sql(f"""
        CREATE TABLE t (id serial {key}, at int, note text); CREATE VIEW v AS SELECT * FROM t;
        INSERT INTO t(at) VALUES (10), (20), (30)""")
    source = {"cursor_field": "at", "tables": ["v" if view else "t"], "namespace": "postgres_t"}
    if reader:
        source["port"] = reader.server.port
        reader.server.catch_up_with(mirror.database.server)
    mirror.configure("snapshot", source=source, **({"primary_key": "id"} if view and key else {}))
    assert read(mirror) == 3


def read(mirror):
    """How many rows a sync reads to make the table equal to its source."""
    return mirror.assert_equal_after_sync()["read"]


def assert_stops_until_cured(mirror, reason):
    before = mirror.lake()
    for _ in range(2):
        stderr = mirror.sync(status=1)["stderr"]
        assert reason in stderr
    assert mirror.lake() == before
    mirror.project.run(*re.search(r"`(sync [^`]+)`", stderr)[1].split())
    mirror.sql("INSERT INTO t(at) VALUES (1000)")
    assert read(mirror) == 1


@KEYS
@pytest.mark.oldest_postgres_too
def test_a_new_row_is_read_whatever_its_cursor(mirror, key):
    start(mirror, key)
    for values in ("(30), (NULL)", "(2099)", "(40), (1), (NULL)"):
        mirror.sql(f"INSERT INTO t(at) VALUES {values}")
        assert read(mirror) == values.count("(")
    mirror.sql("VACUUM FULL FREEZE t")
    assert read(mirror) == 0


def test_a_row_dated_far_ahead_hides_no_later_one(mirror):
    mirror.sql("""
        CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT now());
        INSERT INTO t VALUES (1, DEFAULT), (2, '2099-01-01')""")
    mirror.configure("snapshot", source={"cursor_field": "at"})
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (3), (4)")
    assert read(mirror) == 2


@KEYS
@pytest.mark.oldest_postgres_too
def test_a_standby_misses_no_late_commit_nor_its_subtransactions(project, primary, standby, key):
    mirror = Mirror(project, primary)
    start(mirror, key, reader=standby)
    with primary.connect(autocommit=False) as slow:
        slow.execute("INSERT INTO t(at) VALUES (40); SAVEPOINT s; INSERT INTO t(at) VALUES (41)")
        mirror.sql("INSERT INTO t(at) VALUES (50)")
        standby.server.catch_up_with(primary.server)
        assert read(mirror) == 1
    standby.server.catch_up_with(primary.server)
    assert read(mirror) == 2


@KEYS
def test_an_open_transaction_holds_back_only_its_own_rows(mirror, key):
    start(mirror, key)
    with mirror.database.connect(autocommit=False) as slow:
        # A snapshot lists no subtransactions, and the server caches only 64 of them.
        slow.execute("SAVEPOINT s; INSERT INTO t(at) VALUES (40);" * 70)
        for at in (50, 60):
            mirror.sql(f"INSERT INTO t(at) VALUES ({at})")
            assert read(mirror) == 1
    assert read(mirror) == 70


def test_an_appended_table_keeps_purged_rows_and_still_gets_late_ones(mirror):
    start(mirror)
    rows = mirror.source()
    mirror.sql("DELETE FROM t WHERE at < 30; INSERT INTO t(at) VALUES (30)")
    mirror.sync()
    assert mirror.lake() == [*rows, [4, 30, None]]


@KEYS
def test_an_attached_partition_brings_its_old_rows(mirror, key):
    mirror.sql(f"""
        CREATE TABLE t (id int {key}) PARTITION BY RANGE (id); CREATE TABLE old (id int NOT NULL);
        CREATE TABLE new PARTITION OF t FOR VALUES FROM (10) TO (20);
        INSERT INTO old VALUES (1), (2); INSERT INTO t VALUES (11)""")
    mirror.configure("snapshot", source={"cursor_field": "id", "tables": ["t"]})
    mirror.sync()
    mirror.sql("ALTER TABLE t ATTACH PARTITION old FOR VALUES FROM (0) TO (10)")
    assert [read(mirror), read(mirror)] == [2, 0]


def test_a_merged_table_gets_changes_that_leave_the_cursor_alone(mirror):
    start(mirror, "PRIMARY KEY")
    mirror.sql("UPDATE t SET note = 'changed' WHERE id = 1")
    assert read(mirror) == 1
    mirror.sql("ALTER TABLE t ADD filled int DEFAULT 7")
    assert read(mirror) == 3


def test_an_appended_table_stops_rather_than_double_a_row(mirror):
    start(mirror)
    mirror.sql("UPDATE t SET note = 'changed' WHERE id = 1")
    assert_stops_until_cured(mirror, "may be loaded already")


def test_an_appended_table_is_not_doubled_by_a_rewrite(mirror):
    start(mirror)
    mirror.sql("DROP VIEW v; ALTER TABLE t ALTER at TYPE bigint")
    assert [read(mirror), read(mirror)] == [3, 0]


def test_the_rows_of_an_heir_count_as_its_parents(mirror):
    start(mirror)
    mirror.sql("CREATE TABLE heir () INHERITS (t); INSERT INTO heir(at) VALUES (1)")
    mirror.assert_equal_after_sync()
    mirror.sql("INSERT INTO heir(at) VALUES (2)")
    assert read(mirror) == 1


def test_a_merged_view_is_read_whole_only_if_its_loaded_rows_change(mirror):
    start(mirror, "PRIMARY KEY", view=True)
    mirror.sql("INSERT INTO t(at) VALUES (40)")
    assert read(mirror) == 1
    mirror.sql("INSERT INTO t(at) VALUES (NULL), (5)")
    assert [read(mirror), read(mirror)] == [6, 0]


@pytest.mark.parametrize("at", ["NULL", "30"])
def test_an_appended_view_stops_for_a_row_that_its_cursor_has_passed(mirror, at):
    start(mirror, view=True)
    mirror.sql(f"INSERT INTO t(at) VALUES ({at})")
    assert_stops_until_cured(mirror, "has gained 1 row")


@pytest.mark.parametrize("server", ["primary", "standby"])
def test_an_appended_view_waits_for_a_late_commit(project, primary, standby, server):
    mirror = Mirror(project, primary)
    start(mirror, view=True, reader=standby if server == "standby" else None)
    with primary.connect(autocommit=False) as slow:
        slow.execute("INSERT INTO t(at) VALUES (40)")
        mirror.sql("INSERT INTO t(at) VALUES (50)")
        standby.server.catch_up_with(primary.server)
        assert "wait for a transaction" in mirror.sync()["stderr"]
    standby.server.catch_up_with(primary.server)
    assert read(mirror) == 2


def test_transaction_ids_that_a_restored_server_uses_again_hide_no_row(project, primary):
    mirror = Mirror(project, primary)
    start(mirror, "PRIMARY KEY")
    with primary.server.standby(follows=False) as backup:
        mirror.sql("UPDATE t SET note = 'lost'")
        mirror.sync()
        backup.promote()
        for at in (1, 2, 3):
            backup.sql(f"INSERT INTO t(at) VALUES ({at})")
        restored = Mirror(project, primary.at(backup))
        restored.configure("snapshot", source={"cursor_field": "at"})
        assert read(restored) == 6


def test_transaction_ids_may_be_wider_than_a_rows_xmin(project, primary):
    primary.server.set_xid_epoch(3)
    mirror = Mirror(project, primary)
    start(mirror)
    mirror.sql("INSERT INTO t(at) VALUES (1)")
    assert [read(mirror), read(mirror)] == [1, 0]


@KEYS
def test_a_cursor_that_holds_only_a_value_goes_on(mirror, key):
    """Earlier releases stored no more than that."""
    start(mirror, key)
    with closing(sqlite3.connect(mirror.project.state / "journal.db")) as journal, journal:
        newer = "key GLOB '*cursor/*' AND key NOT GLOB '*/begun' AND key NOT GLOB '*/floor'"
        assert journal.execute(f"DELETE FROM positions WHERE {newer}").rowcount > 0
    mirror.sql("INSERT INTO t(at) VALUES (40)")
    assert read(mirror) == (4 if key else 1)
    mirror.sql("INSERT INTO t(at) VALUES (1)")
    assert read(mirror) == 1


def test_a_late_update_beside_others_does_not_stop_a_table_that_appends(mirror):
    start(mirror)
    with mirror.database.connect(autocommit=False) as slow:
        slow.execute("UPDATE t SET at = 40 WHERE id = 1")
        mirror.sql("UPDATE t SET at = 50 WHERE id = 2")
        mirror.sync()
    mirror.sql("UPDATE t SET at = 60 WHERE id = 2")
    mirror.sync()
    assert mirror.lake("at") == [[at] for at in range(10, 70, 10)]


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM t WHERE at = 10; INSERT INTO t(at) VALUES (15)",
        "DELETE FROM t WHERE at < 30; INSERT INTO t(at) VALUES (NULL)",
        "DELETE FROM t WHERE at = 30; INSERT INTO t(at) VALUES (30)",
    ],
)
def test_deletes_do_not_hide_a_row_that_an_appended_views_cursor_has_passed(mirror, change):
    start(mirror, view=True)
    mirror.sql(change)
    assert_stops_until_cured(mirror, "has changed below the highest")


@pytest.mark.oldest_postgres_too
def test_the_oldest_rows_of_an_appended_view_may_expire(mirror):
    start(mirror, view=True)
    for oldest, new in ((20, 40), (40, 50), (99, 100)):
        mirror.sql(f"DELETE FROM t WHERE at < {oldest}; INSERT INTO t(at) VALUES ({new})")
        assert mirror.sync()["read"] == 1
    assert mirror.lake("at") == [[at] for at in (10, 20, 30, 40, 50, 100)]


def test_any_number_of_an_appended_views_rows_may_expire_by_the_hour(mirror):
    mirror.sql("""
        CREATE TABLE t (at timestamptz); CREATE VIEW v AS SELECT * FROM t;
        INSERT INTO t VALUES (NULL);
        INSERT INTO t
        SELECT generate_series(timestamptz '2030-01-01', '2030-01-01 03:00', '1 s')""")
    mirror.configure("snapshot", source={"cursor_field": "at", "tables": ["v"]})
    mirror.sync()
    mirror.sql("DELETE FROM t WHERE at < '2030-01-01 02:00'; INSERT INTO t VALUES ('2030-01-02')")
    assert mirror.sync()["read"] == 1

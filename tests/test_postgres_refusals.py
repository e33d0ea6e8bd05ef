"""Rows that the Postgres sink does not take: which wait, which are deadletters, and the cures."""

import contextlib
import json
import os

import pytest

import skippr
import web
from project import lines, numbered
from service import Service
from warehouses import MERGE, point_at, set_sink

ORDERS = """
    CREATE TABLE users (id bigint PRIMARY KEY);
    CREATE TABLE orders (id bigint, user_id bigint REFERENCES users);"""
WIDE = {f"k{n}": 1 for n in range(1700)}


def by_folder(project, postgres, **pipeline):
    point_at(project, "Postgres", postgres.block, source={"namespace": None}, **pipeline)


def count(postgres, table):
    return postgres.sql(f"SELECT count(*) FROM {table}")[0][0]


def test_rows_wait_for_the_tables_that_they_refer_to(project, postgres):
    postgres.sql(ORDERS + "ALTER TABLE orders ADD UNIQUE (id)")
    postgres.sql("CREATE TABLE items (order_id bigint REFERENCES orders (id))")
    by_folder(project, postgres)
    project.write("items/a.json", lines({"order_id": 1}))
    project.write("orders/a.json", lines({"id": 1, "user_id": 7}))
    project.write("users/a.json", lines({"id": 7}))
    assert project.sync()["delivered"] == 3

    project.write("orders/b.json", lines({"id": 2, "user_id": 7}, {"id": 3, "user_id": 8}))
    project.write("users/b.json", lines({"id": 9}))
    for _ in range(2):
        failed = project.sync(status=1)
        assert (failed["pending"], failed["rejected"]) == (2, 0)
        assert "orders_user_id_fkey" in failed["stderr"]
    assert (count(postgres, "users"), count(postgres, "orders")) == (2, 1)
    project.write("users/c.json", lines({"id": 8}))
    assert project.sync()["delivered"] == 3


def test_a_continuous_sync_goes_on_beside_a_table_that_waits(project, postgres):
    postgres.sql(ORDERS)
    by_folder(project, postgres, buffer_threshold_seconds=1, sync_frequency_seconds=1)
    project.write("orders/a.json", lines({"id": 1, "user_id": 7}))
    with Service(project) as sync:
        sync.until(lambda: "orders_user_id_fkey" in sync.stderr)
        project.write("users/a.json", lines({"id": 1}))
        sync.until(lambda: count(postgres, "users") == 1)
        project.write("users/b.json", lines({"id": 7}))
        sync.until(lambda: count(postgres, "orders") == 1)
        sync.stop()


@pytest.mark.parametrize(
    ("obstacle", "cure"),
    [
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (id < 2)", "ALTER TABLE t DROP CONSTRAINT c"),
        ("ALTER TABLE t ALTER s TYPE varchar(3)", "ALTER TABLE t ALTER s TYPE text"),
        ("CREATE INDEX i ON t (s)", "DROP INDEX i"),
        (
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN 1 / 0; END';"
            "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
            "DROP TRIGGER g ON t",
        ),
    ],
    ids=["check", "varchar", "index", "trigger"],
)
def test_only_what_no_table_could_hold_is_a_deadletter(project, postgres, obstacle, cure):
    postgres.sql(f"CREATE TABLE t (id bigint, key text, s text); {obstacle}")
    point_at(
        project, "Postgres", postgres.block, deadletters=True, **MERGE | {"primary_key": ["key"]}
    )
    noise = os.urandom(5000).hex()
    rows = [
        {"id": 1, "key": "a", "s": "\0"},
        {"id": 1, "key": noise},
        {"id": 2, "key": "b", "s": noise},
    ]
    project.write("a.json", lines(*rows))
    failed = project.sync(status=1)
    assert (failed["pending"], failed["rejected"]) == (3, 0)
    postgres.sql(cure)
    assert project.sync()["rejected"] == 2
    assert postgres.sql("SELECT id FROM t") == [[2]]


def test_a_row_that_is_at_fault_can_be_made_a_deadletter(project, postgres):
    postgres.sql("CREATE TABLE t (n bigint CHECK (n <> 1))")
    point_at(project, "Postgres", postgres.block, deadletters=True)
    project.write("a.json", numbered(3))
    assert "`on_violation` to deadletter" in project.sync(status=1)["stderr"]
    set_sink(project, "Postgres", postgres.block | {"on_violation": "deadletter"})
    assert project.sync()["rejected"] == 1
    assert postgres.sql("SELECT n FROM t ORDER BY n") == [[0], [2]]


@pytest.fixture
def copied(mirror, postgres):
    """`t` is mirrored as `copy.postgres_t`. Unlike `json`, `jsonb` holds no NUL or huge number."""
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, doc json); ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.sql("INSERT INTO t VALUES (1, '1'), (2, '2')")
    block = postgres.block | {"schema": "copy", "on_violation": "deadletter"}
    mirror.configure(sink={"Postgres": block}, source={"tables": ["public.t"]}, deadletters=True)
    return lambda: mirror.sql("SELECT id, doc FROM copy.postgres_t ORDER BY id")


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("misfit", ['"\\u0000"', "1e999999"], ids=["nul", "number"])
def test_a_mirror_stops_at_a_value_until_the_source_corrects_it(project, mirror, copied, misfit):
    def stop_at(key):
        mirror.sql(f"UPDATE t SET doc = '{misfit}' WHERE id = {key}")
        for _ in range(2):
            assert f"cannot hold the row with the key {key}" in mirror.sync(status=1)["stderr"]

    stop_at(1)  # In the first copy of the table.
    mirror.sql("UPDATE t SET doc = '10' WHERE id = 1")
    mirror.sync()
    assert copied() == [[1, 10], [2, 2]]
    stop_at(2)
    mirror.sql("DELETE FROM t WHERE id = 2")
    mirror.sync()
    assert copied() == [[1, 10]]
    assert project.deadletters() == []
    project.run("verify")


def test_a_change_that_breaks_a_constraint_waits_whatever_the_config_says(project, mirror, copied):
    mirror.sync()
    mirror.sql("ALTER TABLE copy.postgres_t ADD CONSTRAINT c CHECK (id < 3)")
    mirror.sql("INSERT INTO t VALUES (3, '3')")
    assert "on_violation" not in mirror.sync(status=1)["stderr"]
    mirror.sql("ALTER TABLE copy.postgres_t DROP CONSTRAINT c")
    mirror.sync()
    assert len(copied()) == 3


def test_a_write_to_another_table_drops_no_row_that_a_mirror_waits_at(project, mirror, copied):
    mirror.sql(r"""UPDATE t SET doc = '"\u0000"' WHERE id = 1""")
    mirror.sync(status=1)
    with contextlib.suppress(skippr.Error):
        project.session().write([{"n": 1}], "other")
    assert mirror.sql("SELECT n FROM copy.other") == [[1]]
    assert project.deadletters() == []
    assert "cannot hold the row with the key 1" in mirror.sync(status=1)["stderr"]


def listen(project, postgres, **pipeline):
    source = {"listen_address": "127.0.0.1:0", "namespace": "t"}
    web.configure(project, "HttpServer", source, buffer_threshold_seconds=1, **pipeline)
    if postgres:
        set_sink(project, "Postgres", postgres.block)
    return web.Listener(project)


def test_an_acknowledged_record_that_the_sink_rejects_is_kept(project, postgres):
    with listen(project, postgres) as sync:
        assert sync.post(lines({"id": 1, "s": "\0"}, {"id": 2, "s": ""})).status == 200
        sync.until(lambda: postgres.sql("SELECT to_regclass('t')") != [[None]])
        sync.until(lambda: project.query("SELECT count(*) FROM (SHOW ALL TABLES)") != [[1]])
    assert postgres.sql("SELECT id FROM t") == [[2]]
    with listen(project, postgres, deadletters=True) as sync:
        sync.until(project.deadletters)
    assert [json.loads(letter["record"])["id"] for letter in project.deadletters()] == [1]


@pytest.mark.parametrize("is_in_backlog", [False, True])
def test_a_record_with_too_many_keys_stops_no_other(project, postgres, is_in_backlog):
    records = [{"id": 1}, {"id": 2, **WIDE}, {"id": 3, "late": True}]
    with listen(project, None if is_in_backlog else postgres, deadletters=True) as sync:
        assert [sync.post(lines(record)).status for record in records] == [200] * 3
        sync.stop()
    with listen(project, postgres, deadletters=True) as sync:
        assert sync.post(lines({"id": 4, "later": 1})).status == 200
        sync.stop()
    project.run("query", "--sql", "ALTER TABLE p.t RENAME COLUMN late TO flag")
    rows = postgres.sql("SELECT * FROM t ORDER BY id")
    assert rows == [[1, None, None], [3, True, None], [4, None, 1]]
    (letter,) = project.deadletters()
    assert "would have more than 1,598 columns" in letter["error"]
    assert letter["failure_code"] == ("rejected_by_sink" if is_in_backlog else "limit_exceeded")


def test_a_file_with_too_many_columns_fails_before_it_commits(project, postgres):
    point_at(project, "Postgres", postgres.block)
    project.write("a.json", lines(WIDE))
    assert "more than 1,598 columns" in project.sync(status=1)["stderr"]
    point_at(project, "Postgres", postgres.block, transform={"drop_fields": list(WIDE)[:102]})
    project.write("a.json", lines(dict.fromkeys(WIDE, True)))
    assert project.sync()["delivered"] == 1

"""Replication from Postgres, with the sync killed at random moments.

For a longer run, raise SKIPPR_CDC_SEEDS and SKIPPR_CDC_KILLS, the kills for each seed and sink.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import pytest

from postgres_mirror import TABLE
from service import Service

SEEDS = range(int(os.environ.get("SKIPPR_CDC_SEEDS", "1")))
KILLS = int(os.environ.get("SKIPPR_CDC_KILLS", "5"))

#: Every transaction leaves `total` with what `t` adds up to.
SUMS = "SELECT count(*), coalesce(sum(id + n + length(body) + ascii(body)), 0)::BIGINT FROM {}"


def change_at_random(connection, rng):
    """One transaction."""
    connection.execute("SELECT setseed(%s)", [rng.random()])
    some = "(SELECT id FROM t ORDER BY random() LIMIT 1)"
    for _ in range(rng.randint(1, 5)):
        key, body = rng.randint(1, 200), rng.randbytes(rng.choice([2, 2000])).hex()
        weights = {
            f"INSERT INTO t VALUES ({key}, {key}, '{body}') ON CONFLICT DO NOTHING": 200,
            f"UPDATE t SET n = n + 1 WHERE id = {some}": 200,
            f"UPDATE t SET n = n + 1 WHERE id % 7 = {key % 7}": 20,
            f"UPDATE t SET body = '{body}' WHERE id = {some}": 60,
            f"UPDATE t SET id = {key} WHERE id = {some} AND {key} NOT IN (SELECT id FROM t)": 120,
            f"DELETE FROM t WHERE id = {some}": 60,
            "SAVEPOINT s; DELETE FROM t; ROLLBACK TO s": 5,
            "TRUNCATE t": 0.3,
        }
        connection.execute(rng.choices(list(weights), list(weights.values()))[0])
    connection.execute(f"UPDATE total SET (rows, sum) = ({SUMS.format('t')})")
    (connection.rollback if rng.random() < 0.1 else connection.commit)()


def migrate_at_random(connection, rng):
    """One migration of `m`, or a change to its rows. `t` is left alone, to keep its sums."""
    rows = connection.execute(
        "SELECT attname, atttypid::regtype::text FROM pg_attribute "
        "WHERE attrelid = 'm'::regclass AND attnum > 1 AND NOT attisdropped"
    ).fetchall()
    (name, kind), new = rng.choice(rows), f"c{rng.getrandbits(30)}"
    other = rng.choice(["int", "bigint", "numeric", "numeric(12,2)", "float8", "text"])
    key = rng.randint(1, 50)
    weights = {
        f"ALTER TABLE m ADD {new} {other}": 2,
        f"ALTER TABLE m ADD {new} {other} DEFAULT 7": 1,
        f"ALTER TABLE m DROP {name}": 2 if len(rows) > 1 else 0,
        f"ALTER TABLE m RENAME {name} TO {new}": 1,
        f"ALTER TABLE m ALTER {name} DROP DEFAULT, ALTER {name} TYPE {other} "
        f"USING ({name}::numeric + 1)::{other}": 2,
        f"ALTER TABLE m ALTER id TYPE {rng.choice(['int', 'bigint'])}": 1,
        f"INSERT INTO m VALUES ({key}) ON CONFLICT DO NOTHING": 30,
        f"UPDATE m SET {name} = round({key} / 8.0, {key % 4})::{kind} WHERE id % 3 = {key % 3}": 60,
        f"DELETE FROM m WHERE id = {key}": 10,
    }
    connection.execute(rng.choices(list(weights), list(weights.values()))[0])
    connection.commit()


def keep_changing(database, rng, done):
    with database.connect(autocommit=False) as connection:
        while not done.wait(0.02):
            change_at_random(connection, rng)
            migrate_at_random(connection, rng)


def assert_whole_transactions(project):
    both = f"({SUMS.format('p.postgres_t')}) UNION ALL SELECT rows, sum FROM p.postgres_total"
    found, right = project.query(both)
    assert found == right


def live_and_die(mirror, rng, check):
    """Kills a sync as it starts, or some time after it has confirmed a few changes."""
    with Service(mirror.project) as service:
        for _ in range(rng.choice([0, 1, 2, 4, 8])):
            before = mirror.slots("confirmed_flush_lsn")
            service.until(lambda old=before: mirror.slots("confirmed_flush_lsn") != old)
        if rng.random() < 0.5:
            check()
        time.sleep(rng.random() / 3)
        assert service.process.poll() is None, service.stderr
    mirror.await_release()
    check()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sink", ["lake", "postgres"])
def test_the_mirror_equals_the_source_after_random_changes_migrations_and_kills(mirror, sink, seed):
    mirror.sql(f"""{TABLE}
        INSERT INTO t SELECT n, n, repeat(n::text, 3000) FROM generate_series(1, 200, 2) n;
        CREATE TABLE m (id int PRIMARY KEY, v int); INSERT INTO m VALUES (1, 1), (2, 2), (3, 3);
        CREATE TABLE total (id int PRIMARY KEY, rows bigint, sum bigint);
        INSERT INTO total SELECT 1, * FROM ({SUMS.format("t")}) AS sums""")
    options = {"source": {"tables": ["t", "total", "m"]}, "buffer_threshold_seconds": 1}
    if sink == "postgres":
        options["sink"] = {"Postgres": {**mirror.database.block, "schema": "copy"}}
    mirror.configure(**options)

    def check():
        if sink == "lake" and len(mirror.project.query("SHOW ALL TABLES")) > 0:
            assert_whole_transactions(mirror.project)

    rng, done = Random(seed), Event()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_changing, mirror.database, Random(rng.random()), done)
        try:
            for _ in range(KILLS):
                live_and_die(mirror, rng, check)
        finally:
            done.set()
        writer.result()
    mirror.sync()
    for table in ("t", "m"):
        names = [name for name, _ in mirror.columns(table)]
        if sink == "lake":
            found = mirror.project.iceberg(f"postgres_{table}").schema().column_names
            rows = mirror.lake(", ".join(names), table)
        else:
            found = [name for name, _ in mirror.columns(f"copy.postgres_{table}")]
            rows = mirror.source(", ".join(names), f"copy.postgres_{table}")
        assert sorted(found) == sorted(names)
        assert rows == mirror.source(table=table)
    mirror.project.run("verify", "--source")


def test_a_copy_that_is_killed_leaves_nothing_and_is_made_again(mirror):
    # Compressed, these gigabytes are a few megabytes.
    mirror.sql("""
        CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);
        CREATE TABLE t (id int PRIMARY KEY, body text);
        INSERT INTO t VALUES (0, repeat('x', 1000000));
        INSERT INTO t SELECT n, body FROM t, generate_series(1, 2000) n""")
    mirror.configure(skippr={"memory_limit": "256MiB"})
    with Service(mirror.project) as service:
        segments = mirror.project.state / "segments"
        service.until(lambda: segments.exists() and any(segments.iterdir()))
    assert mirror.project.query("SHOW ALL TABLES") == []
    mirror.sql("DELETE FROM t WHERE id > 1; UPDATE a SET id = 2")
    assert mirror.assert_equal_after_sync()["read"] == 3
    assert mirror.lake(table="a") == [[2]]
    assert mirror.slots() == [[mirror.slot]]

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


def keep_changing(database, rng, done):
    with database.connect(autocommit=False) as connection:
        while not done.wait(0.02):
            change_at_random(connection, rng)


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
def test_the_mirror_equals_the_source_after_random_changes_and_kills(mirror, sink, seed):
    mirror.sql(f"""{TABLE}
        INSERT INTO t SELECT n, n, repeat(n::text, 3000) FROM generate_series(1, 200, 2) n;
        CREATE TABLE total (id int PRIMARY KEY, rows bigint, sum bigint);
        INSERT INTO total SELECT 1, * FROM ({SUMS.format("t")}) AS sums""")
    options = {"source": {"tables": ["t", "total"]}, "buffer_threshold_seconds": 1}
    if sink == "postgres":
        mirror.sql("ALTER TABLE t REPLICA IDENTITY FULL")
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
    if sink == "lake":
        mirror.assert_equal_after_sync()
        assert len(mirror.project.query("SHOW ALL TABLES")) == 2
    else:
        mirror.sync()
        assert mirror.source("id, n, body", "copy.postgres_t") == mirror.source()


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

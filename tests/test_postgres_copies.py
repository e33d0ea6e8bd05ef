"""Copies of large Postgres tables, which several connections read in pieces."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from random import Random
from threading import Event

import pytest

from postgres_mirror import Mirror
from postgres_server import PASSWORD
from project import Project
from service import Service, eventually
from test_postgres_source import EXACT, MISFITS

#: With a few rows to a page, a small table is several pieces.
SPARSE = "WITH (fillfactor = 10)"
COLUMNS = "(id int PRIMARY KEY, n int, body text)"
ROWS = "SELECT n, n, repeat('x', 150) || n FROM generate_series(1, 8000) n"
LARGE = f"CREATE TABLE t {COLUMNS} {SPARSE}; INSERT INTO t {ROWS};"
PARTITIONED = f"""
    CREATE TABLE t {COLUMNS} PARTITION BY RANGE (id);
    CREATE TABLE part (body text, n int, id int NOT NULL) {SPARSE};
    ALTER TABLE t ATTACH PARTITION part FOR VALUES FROM (0) TO (7000);
    CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO t {ROWS};"""
INHERITED = f"{LARGE} CREATE TABLE part () INHERITS (t); INSERT INTO part VALUES (0, 0, 'heir');"

#: Only the first connection reads views. It waits at `gate`, and the others then wait for `zero`.
GATE = """
    CREATE VIEW gate AS SELECT 1 AS n FROM pg_advisory_xact_lock_shared(1);
    CREATE VIEW zero AS SELECT 0 AS n"""
GATED = ["gate", "t", "zero"]
HAS_READ_A_PIECE = "state = 'idle in transaction' AND query LIKE 'SELECT to_regclass%'"
WAITS_FOR_A_TABLE = "wait_event = 'relation'"


def sessions(mirror, condition="true"):
    return mirror.sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
        f"AND application_name = 'skippr' AND {condition}"
    )


@contextmanager
def held_sync(mirror, hold, until, status=0):
    """Yields `sync --once` and the transaction that runs `hold`, once a session meets `until`."""
    with mirror.database.connect(autocommit=False) as holder:
        holder.execute(hold)
        with Service(mirror.project, "--once", "--log", "info") as service:
            service.until(lambda: sessions(mirror, until))
            yield service, holder
            holder.commit()
            assert service.process.wait(timeout=60) == status, service.stderr


def gated_sync(mirror, until=HAS_READ_A_PIECE, status=0):
    return held_sync(mirror, "SELECT pg_advisory_xact_lock(1)", until, status)


def sync_with_workers(mirror):
    with gated_sync(mirror):
        pass


def in_order(mirror):
    return mirror.project.iceberg("postgres_t").scan().to_arrow()


def use_a_role(mirror, grants, **source):
    """Roles are shared by all of a server's databases."""
    role = mirror.database.name
    mirror.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; {grants.format(role=role)}")
    mirror.configure("snapshot", source={"user": role, **source})
    return role


def test_a_split_copy_equals_an_unsplit_one_for_every_type(mirror, tmp_path):
    cases = [case[:2] for case in EXACT + MISFITS]
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _) in enumerate(cases))
    mirror.sql(f"""
        CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(6,2);
        CREATE TABLE one ({columns}); CREATE TABLE t (id int, LIKE one) {SPARSE}; {GATE}""")
    mirror.sql(f"INSERT INTO one VALUES ({', '.join(['%s'] * len(cases))})", [v for _, v in cases])
    mirror.sql("""
        INSERT INTO t SELECT n * 7919 % 5003, one.*
        FROM generate_series(1, 5002) n LEFT JOIN one ON n % 3 = 0 AND n > 600 ORDER BY n""")
    mirror.configure("snapshot", source={"tables": GATED})
    sync_with_workers(mirror)
    unsplit = Mirror(Project(tmp_path / "unsplit"), mirror.database)
    unsplit.configure("snapshot", source={"tables": ["t"], "copy_connections": 1})
    unsplit.sync()

    assert in_order(mirror).equals(in_order(unsplit))
    stored = [key for (key,) in mirror.sql("SELECT id FROM t ORDER BY ctid")]
    assert in_order(mirror)["id"].to_pylist() == stored
    mirror.project.run("verify", "--source")


def test_numbers_and_text_of_every_length_are_exact(mirror):
    rng = Random(1)
    decimals = [(1, 0), (3, 3), (9, 2), (15, 2), (18, 9), (32, 16), (38, 0), (38, 17), (38, 38)]

    def number(most):
        return rng.choice([-1, 1]) * rng.choice([most, most // 10 ** rng.randrange(len(str(most)))])

    def text():
        return "".join(rng.choices('ab,"{}N\\\t\n é', k=rng.choice([0, 1, 2, 63, 64, 65, 200])))

    def row(key):
        whole = [number(rng.choice([most, rng.randrange(most)])) for most in (2**31 - 1, 2**63 - 1)]
        scaled = [
            Decimal(f"{number(rng.choice([10**p - 1, rng.randrange(10**p)]))}e-{s}")
            for p, s in decimals
        ]
        values = [*whole, *scaled, text(), [whole[1], None], [text(), "NULL", "word"]]
        return [key, *(None if rng.random() < 0.1 else value for value in values)]

    columns = "".join(f"d{p}_{s} numeric({p},{s}), " for p, s in decimals)
    mirror.sql(f"CREATE TABLE t (id int, i int, b bigint, {columns} s text, l bigint[], w text[])")
    rows = [row(key) for key in range(3000)]
    with mirror.database.connect() as session, session.cursor().copy("COPY t FROM STDIN") as copy:
        for values in rows:
            copy.write_row(values)
    mirror.configure("snapshot")
    mirror.sync()
    assert mirror.lake() == rows


@pytest.mark.oldest_postgres_too
def test_the_partitions_of_a_table_are_read_at_once_in_one_order(mirror):
    mirror.sql(PARTITIONED + GATE)
    mirror.configure("snapshot", source={"tables": ["t"], "copy_connections": 1})
    mirror.assert_equal_after_sync()
    unsplit = in_order(mirror)
    mirror.sql(f"CREATE TABLE h {COLUMNS} {SPARSE}; INSERT INTO h {ROWS} WHERE n < 2030")
    mirror.configure("snapshot", source={"tables": [*GATED, "h"]})
    sync_with_workers(mirror)
    assert in_order(mirror).equals(unsplit)
    assert mirror.lake(table="h") == mirror.source(table="h")


def test_only_a_new_partition_is_copied_however_large(mirror):
    mirror.sql(f"{PARTITIONED} ALTER TABLE t DETACH PARTITION part")
    mirror.configure(source={"tables": ["t"]})
    assert mirror.assert_equal_after_sync()["read"] == 1001
    mirror.sql("ALTER TABLE t ATTACH PARTITION part FOR VALUES FROM (0) TO (7000)")
    assert mirror.assert_equal_after_sync()["read"] == 6999


@pytest.mark.parametrize(
    "table",
    [
        INHERITED,
        f"CREATE MATERIALIZED VIEW t (id, n, body) {SPARSE} AS {ROWS}",
        f"CREATE TABLE t {COLUMNS} {SPARSE}; ALTER TABLE t ALTER body SET STORAGE EXTERNAL; "
        "INSERT INTO t SELECT n, n, repeat(n::text, 1000) FROM generate_series(1, 3000) n",
        f"{LARGE} DELETE FROM t WHERE id BETWEEN 2 AND 7000",
    ],
    ids=["inherited", "materialized", "toasted", "hollow"],
)
def test_every_row_of_a_large_table_is_copied_once(mirror, table):
    mirror.sql(table)
    mirror.configure("snapshot", source={"tables": ["t"]})
    mirror.assert_equal_after_sync()


def test_the_first_load_by_a_cursor_is_split_too(mirror):
    mirror.sql(f"{LARGE} ALTER TABLE t DROP CONSTRAINT t_pkey; {GATE}")
    mirror.configure("snapshot", source={"tables": GATED, "cursor_field": "id"})
    sync_with_workers(mirror)
    mirror.sql("INSERT INTO t VALUES (8001, 0, 'new')")
    mirror.assert_equal_after_sync()


@pytest.mark.parametrize(
    "grants",
    [
        "GRANT SELECT ON t TO {role}",
        "GRANT SELECT ON t, part, even, odd TO {role}; ALTER TABLE part ENABLE ROW LEVEL SECURITY",
        "GRANT SELECT ON t, part, even, odd TO {role}; CREATE SCHEMA s; "
        "ALTER TABLE odd SET SCHEMA s",
        "GRANT SELECT ON t, part, even, odd TO {role}; REVOKE ALL ON pg_stat_activity FROM PUBLIC",
    ],
    ids=["table", "row_security", "schema", "activity"],
)
def test_the_right_to_read_a_table_is_enough(mirror, grants):
    mirror.sql(PARTITIONED)
    use_a_role(mirror, grants, tables=["t"])
    mirror.assert_equal_after_sync()


def test_all_connections_copy_the_moment_at_which_changes_begin(mirror):
    mirror.sql(f"{LARGE} CREATE TABLE u {COLUMNS} {SPARSE}; INSERT INTO u {ROWS}")
    sums = "SELECT count(*), sum(n)::BIGINT FROM (FROM p.postgres_t UNION ALL FROM p.postgres_u)"
    rng, done = Random(1), Event()

    def keep_transferring():
        with mirror.database.connect() as connection:
            while not done.is_set():
                amount, one, other = (rng.randint(1, 8000) for _ in range(3))
                connection.execute(f"""
                    UPDATE t SET n = n - {amount}, id = -id WHERE id IN ({one}, -{one});
                    UPDATE u SET n = n + {amount} WHERE id = {other}""")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_transferring)
        try:
            mirror.sync()
        finally:
            done.set()
        writer.result()
    assert mirror.project.query(sums) == [[16000, 8000 * 8001]]
    assert mirror.assert_equal_after_sync()["read"] > 0
    assert mirror.lake(table="u") == mirror.source(table="u")


def test_a_copy_goes_on_alone_if_no_other_connection_is_accepted(mirror):
    mirror.sql(LARGE + GATE)
    role = use_a_role(mirror, "GRANT SELECT ON gate, t, zero TO {role}", tables=GATED)
    hold = "LOCK t; SELECT pg_advisory_lock(1)"
    with held_sync(mirror, hold, WAITS_FOR_A_TABLE) as (service, holder):
        holder.execute(f"ALTER ROLE {role} CONNECTION LIMIT 1")
        holder.commit()
        service.until(lambda: "too many connections" in service.stderr)
        holder.execute("SELECT pg_advisory_unlock(1)")
    assert mirror.lake() == mirror.source()


def test_a_copy_leaves_half_of_the_free_connections(mirror):
    mirror.sql(LARGE + GATE)
    grants = "GRANT SELECT ON gate, t, zero TO {role}; ALTER ROLE {role} CONNECTION LIMIT 4"
    use_a_role(mirror, grants, tables=GATED)
    with gated_sync(mirror) as (service, _):
        assert len(sessions(mirror)) == 2
    assert "too many connections" not in service.stderr
    assert mirror.lake() == mirror.source()


def test_a_rewrite_that_waits_for_the_copy_does_not_hold_it_up(mirror):
    mirror.sql(f"{LARGE} CREATE TABLE u (n int); {GATE}")
    mirror.configure("snapshot", source={"tables": [*GATED, "u"]})
    before = mirror.source()
    hold = "LOCK u; SELECT pg_advisory_lock(1)"
    with ThreadPoolExecutor() as pool:
        with held_sync(mirror, hold, WAITS_FOR_A_TABLE) as (service, holder):
            rewrite = pool.submit(mirror.sql, "ALTER TABLE t ALTER n TYPE bigint USING n + 1")
            waits = "SELECT pid FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
            service.until(lambda: mirror.sql(waits))
            holder.commit()
            service.until(lambda: len(sessions(mirror, WAITS_FOR_A_TABLE)) > 1)
            holder.execute("SELECT pg_advisory_unlock(1)")
        rewrite.result()
    assert mirror.lake() == before


@pytest.mark.parametrize(
    ("table", "part"),
    [(LARGE, "t"), (PARTITIONED, "part"), (INHERITED, "part")],
    ids=["table", "partition", "heir"],
)
def test_a_table_that_is_rewritten_after_the_moment_is_not_copied_as_empty(mirror, table, part):
    mirror.sql(table)
    mirror.configure("snapshot", source={"tables": ["t"]})
    with held_sync(mirror, f"LOCK {part}", WAITS_FOR_A_TABLE, status=1) as (service, holder):
        holder.execute(f"ALTER TABLE {part} SET UNLOGGED")
    assert "t was rewritten just as it was to be copied" in service.stderr
    assert mirror.project.query("SHOW ALL TABLES") == []
    mirror.assert_equal_after_sync()


def test_a_table_that_takes_the_name_meanwhile_is_not_copied(mirror):
    mirror.sql(f"{LARGE} CREATE SCHEMA next; CREATE TABLE next.t {COLUMNS}; {GATE}")
    mirror.configure("snapshot", source={"tables": GATED, "copy_connections": 1})
    with gated_sync(mirror, "wait_event = 'advisory'", status=1) as (service, holder):
        holder.execute("ALTER SCHEMA public RENAME TO old; ALTER SCHEMA next RENAME TO public")
    assert "was renamed while it was copied" in service.stderr
    assert mirror.project.query("SHOW ALL TABLES") == []


@pytest.mark.parametrize("ending", ["kill", "stop", "lost connection"])
def test_a_split_copy_that_breaks_off_leaves_nothing_and_is_made_again(mirror, ending):
    # Each piece is more text than there is room for.
    mirror.sql(f"""
        CREATE TABLE t {COLUMNS} {SPARSE}; INSERT INTO t VALUES (0, 0, repeat('x', 100000));
        INSERT INTO t SELECT key, key, body FROM t, generate_series(1, 1100) key; {GATE}""")
    mirror.configure("snapshot", source={"tables": GATED}, skippr={"memory_limit": "64MiB"})
    is_blocked = "wait_event = 'ClientWrite'"
    status = {"kill": -9, "stop": 143, "lost connection": 1}[ending]
    with gated_sync(mirror, is_blocked, status) as (service, _):
        if ending == "lost connection":
            for worker in sessions(mirror, "query LIKE 'COPY %ctid%'"):
                mirror.sql("SELECT pg_terminate_backend(%s)", worker)
        elif ending == "stop":
            service.stop(status)
        else:
            service.kill()
    eventually(lambda: not sessions(mirror))
    assert mirror.project.query("SHOW ALL TABLES") == []
    mirror.assert_equal_after_sync("id, n")


def test_a_copy_through_a_pooler_is_split_only_on_request(mirror, pooled):
    mirror.sql(LARGE + GATE)
    source = {"tables": GATED, "port": pooled.server.port}
    mirror.configure("snapshot", source=source)
    with gated_sync(mirror, "wait_event = 'advisory'"):
        assert len(sessions(mirror, "state <> 'idle'")) == 1
    mirror.sql("UPDATE t SET n = 0")
    mirror.configure("snapshot", source=source | {"copy_connections": 2})
    sync_with_workers(mirror)
    assert mirror.lake() == mirror.source()


def test_a_copy_from_a_standby_is_split(project, primary, standby):
    primary.sql(LARGE + GATE)
    standby.server.catch_up_with(primary.server)
    mirror = Mirror(project, standby)
    mirror.configure("snapshot", source={"tables": GATED})
    sync_with_workers(mirror)
    assert mirror.lake() == mirror.source()

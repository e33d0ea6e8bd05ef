"""How the Postgres source and sink connect: through PgBouncer, and with or without TLS."""

import psycopg
import pytest

from postgres_mirror import Mirror
from postgres_server import USER

#: It reaches this machine's own listener, but is not a loopback address.
ELSEWHERE = "0.0.0.0"
SETTINGS = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name' ORDER BY 1"


def through(pooled, query):
    """The rows that each of the pool's connections gives."""
    clients = [psycopg.connect(pooled.url) for _ in range(4)]
    try:
        return [client.execute(query).fetchall() for client in clients]
    finally:
        for client in clients:
            client.close()


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("source", [{}, {"cursor_field": "id"}])
def test_a_pooler_neither_loses_our_settings_nor_passes_them_on(project, postgres, pooled, source):
    postgres.sql(f"""
        CREATE TABLE t (id int PRIMARY KEY, x real, span interval, raw bytea);
        INSERT INTO t VALUES (1, 16777216, '1 day 02:00', '\\x00');
        ALTER DATABASE {postgres.name} SET extra_float_digits = 0;
        ALTER DATABASE {postgres.name} SET IntervalStyle = iso_8601;
        ALTER DATABASE {postgres.name} SET bytea_output = escape;
        ALTER DATABASE {postgres.name} SET statement_timeout = '77s'""")
    before = through(pooled, SETTINGS)
    assert ("statement_timeout", "77000") in before[0]
    mirror = Mirror(project, pooled)
    mirror.configure("snapshot", source=source)
    mirror.sync()
    assert mirror.lake() == [[1, 16777216, "1 day 02:00:00", b"\0"]]
    assert through(pooled, SETTINGS) == before


def test_the_sink_loads_through_a_pooler(project, postgres, pooled):
    before = through(pooled, SETTINGS)
    mirror = Mirror(project, pooled)
    mirror.configure("snapshot", sink={"Postgres": pooled.block})
    postgres.sql("CREATE TABLE t (id int PRIMARY KEY, x real); INSERT INTO t VALUES (1, 16777216)")
    mirror.sync()
    assert postgres.sql("SELECT id, x::float8 FROM postgres_t") == [[1, 16777216]]
    assert through(pooled, SETTINGS) == before


def test_replication_through_a_pooler_that_refuses_it_names_the_cure(mirror, pooled):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.configure(source={"port": pooled.server.port})
    assert "those of the server itself" in mirror.sync(status=1)["stderr"]
    mirror.configure()
    mirror.assert_equal_after_sync()


def test_no_timeout_of_the_database_cuts_a_copy_short(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.sql("CREATE VIEW v AS SELECT id FROM t, pg_sleep(1.2)")
    mirror.sql(f"ALTER DATABASE {mirror.database.name} SET statement_timeout = '1s'")
    mirror.configure("snapshot", source={"tables": ["v"]})
    mirror.sync()
    assert mirror.lake(table="v") == [[1]]


@pytest.mark.parametrize("cure", ["block", "string", "variable", "service"])
def test_clear_text_leaves_loopback_only_if_the_user_says_so(mirror, pooled, monkeypatch, cure):
    mirror.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    address = f"host={ELSEWHERE} port={pooled.server.port} dbname={pooled.name} user={USER}"
    service = mirror.project.root / "services"
    service.write_text("[shop]\n" + address.replace(" ", "\n") + "\n")
    monkeypatch.setenv("PGSERVICEFILE", str(service))
    monkeypatch.setenv("TEST_URL", "service=shop" if cure == "service" else address)
    block = {"connection_string": "${TEST_URL}", "password": "${TEST_POSTGRES_PASSWORD}"}
    mirror.configure_source(block)
    assert "`sslmode: disable`" in mirror.sync(status=1)["stderr"]

    if cure == "block":
        mirror.configure_source(block | {"sslmode": "disable"})
    elif cure == "string":
        monkeypatch.setenv("TEST_URL", f"{address} sslmode=prefer")
    elif cure == "variable":
        monkeypatch.setenv("PGSSLMODE", "prefer")
    else:
        service.write_text(service.read_text() + "sslmode=disable\n")
    mirror.sync()
    assert mirror.lake() == [[1]]


def test_the_sink_needs_tls_beyond_loopback_too(mirror, pooled):
    mirror.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    source = {"tables": ["t"], "host": ELSEWHERE}
    sink = pooled.block | {"host": ELSEWHERE}
    mirror.configure("snapshot", source=source, sink={"Postgres": sink})
    assert "`sslmode: disable`" in mirror.sync(status=1)["stderr"]
    mirror.configure("snapshot", source=source, sink={"Postgres": sink | {"sslmode": "disable"}})
    mirror.sync()
    assert mirror.source(table="postgres_t") == [[1]]

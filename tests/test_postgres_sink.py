"""The Postgres sink on a real server. test_warehouses.py has what it shares with Snowflake."""

import json
import shutil
import signal
import socket
import threading
import time
from contextlib import suppress
from datetime import date, datetime, timezone
from datetime import time as time_of_day
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from postgres_server import PASSWORD, USER
from project import lines, numbered
from warehouses import MERGE, forgotten, point_at


@pytest.fixture
def configure(project, postgres):
    def configure(sink=None, **pipeline):
        point_at(project, "Postgres", {**postgres.block, **(sink or {})}, **pipeline)

    configure()
    return configure


def write_parquet(project, **columns):
    pyarrow.parquet.write_table(pa.table(columns), project.root / "in/a.parquet")


def wait_for_a_blocked_session(postgres):
    while not postgres.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"):
        time.sleep(0.02)


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("copy_format", ["binary", "csv"])
def test_every_type_arrives_as_it_was(project, postgres, configure, copy_format):
    configure({"format": copy_format, "schema": 'Raw "data"'})
    wide = "9" * 38
    columns = {
        "flag": pa.array([True, False]),
        "small": pa.array([-(2**31), 7], pa.int32()),
        "large": pa.array([2**63 - 1, -1]),
        "single": pa.array([0.5, float("-inf")], pa.float32()),
        "double": pa.array([0.1, 5e-324]),
        "day": pa.array([date(1, 1, 1), date(9999, 12, 31)]),
        "clock": pa.array([time_of_day(0), time_of_day(23, 59, 59, 999999)]),
        "wall": pa.array([datetime(1969, 12, 31, 23, 59, 59, 1), datetime(2031, 3, 4)]),
        "instant": pa.array([datetime(2031, 3, 4, 1, tzinfo=timezone.utc)] * 2),
        "text": pa.array(["", '\\.\n"é",\r\\N']),
        "bytes": pa.array([b"", b"\x00\xff\\"]),
        "list": pa.array([[], [{"a": "\\u0000", "b": None}, {"a": None, "b": 1.5}]]),
    }
    for scale in (0, 1, 2, 3, 4, 37, 38):
        values = [Decimal(f"-{wide}e-{scale}"), Decimal(f"10001e-{scale}")]
        columns[f"d{scale}"] = pa.array(values, pa.decimal128(38, scale))
    columns = {name: pa.concat_arrays([a, pa.nulls(1, a.type)]) for name, a in columns.items()}
    write_parquet(project, **columns)
    assert project.sync()["delivered"] == 3
    expected = [list(row.values()) for row in pa.table(columns).to_pylist()]
    assert postgres.sql('SELECT * FROM "Raw ""data""".t ORDER BY day') == expected


def test_nested_values_are_jsonb(project, postgres, configure):
    project.write(
        "a.json", lines({"o": {"x": float("nan"), "mixed": [1, "a"]}, "m": [1, {"a": 2}]})
    )
    project.sync()
    rows = postgres.sql("SELECT o, m, pg_typeof(o)::text FROM t")
    assert rows == [[{"x": "NaN", "mixed": [1, "a"]}, [1, {"a": 2}], "jsonb"]]


def test_long_and_system_names_get_columns_of_their_own(project, postgres, configure):
    long = "é" * 40
    configure(source={"namespace": "n" * 70})
    for n in (1, 2):
        project.write(f"{n}.json", lines({f"{long}a": n, f"{long}b": -n, "xmin": 0}))
        project.sync()
    ((table,),) = postgres.sql("SELECT table_name FROM _skippr_tables")
    assert postgres.sql(f"SELECT *, xmin_ FROM {table} ORDER BY 1") == [
        [1, -1, 0, 0],
        [2, -2, 0, 0],
    ]


def test_a_backlog_with_too_many_columns_is_a_clear_error(project, configure):
    project.configure()
    project.write("a.csv", ",".join(f"c{n}" for n in range(1700)) + "\n" + "1," * 1699 + "1\n")
    project.sync()
    configure()
    assert "1,700 columns, and the limit is 1,598" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize("copy_format", ["binary", "csv"])
def test_values_that_postgres_cannot_hold_are_deadletters(
    project, postgres, configure, copy_format
):
    configure({"format": copy_format}, deadletters=True)
    write_parquet(
        project,
        n=range(6),
        text=["ok", "a\0b", "ok", "ok", "ok", "ok"],
        tags=[[], [], ["\0"], [], [], []],
        day=pa.array([-800_000, 0, 0, -(2**31) + 10_957, 0, 0], pa.date32()),
        at=pa.array([0, 0, 0, 0, -(2**62), -(2**56)], pa.timestamp("us")),
    )
    report = project.sync()
    assert (report["total_rows"], report["delivered"], report["rejected"]) == (6, 2, 4)
    assert "4 records rejected by the sink went to the deadletter sink" in report["stderr"]
    assert postgres.sql("SELECT n, day::text, at::text FROM t ORDER BY n") == [
        [0, "0222-09-04 BC", "1970-01-01 00:00:00"],
        [5, "1970-01-01", "0315-08-02 01:39:22.072064 BC"],
    ]
    letters = project.deadletters()
    assert [json.loads(letter["record"])["n"] for letter in letters] == [1, 2, 3, 4]
    assert {(d["failure_code"], d["namespace"]) for d in letters} == {("rejected_by_sink", "t")}
    assert letters[0]["error"] == "column text: Postgres cannot hold a NUL character"


def test_rows_that_break_a_constraint_are_deadletters_once(project, postgres, configure):
    postgres.sql("CREATE TABLE t (n bigint CHECK (n % 9000 <> 1) UNIQUE INITIALLY DEFERRED)")
    project.configure()
    project.write("a.json", numbered(20_000))
    project.sync()
    project.write("b.json", numbered(20_001, start=19_999))
    project.sync()
    configure({"on_violation": "deadletter"}, deadletters=True)
    with forgotten(project):
        project.sync()
    shutil.rmtree(project.root / "dead")
    report = project.sync()
    assert (report["delivered"], report["rejected"], report["pending"]) == (19_998, 4, 0)
    project.write("c.json", lines({"n": -1}))
    assert project.sync()["rejected"] == 0
    records = [json.loads(letter["record"])["n"] for letter in project.deadletters()]
    assert records == [1, 9001, 18_001, 19_999]
    assert postgres.sql("SELECT count(*) FROM t") == [[19_999]]
    assert postgres.sql("SELECT count(*) FROM _skippr_rejected") == [[0]]


@pytest.mark.oldest_postgres_too
def test_a_rejected_update_leaves_the_last_good_row(project, postgres, configure):
    postgres.sql("CREATE TABLE t (id bigint PRIMARY KEY, n bigint CHECK (n > 0))")
    configure({"on_violation": "deadletter"}, **MERGE)
    project.write("a.json", lines({"id": 1, "n": 1}, {"id": 1, "n": 2}, {"id": 1, "n": 0}))
    assert "error: discarded 1 record" in project.sync(status=1)["stderr"]
    assert postgres.sql("SELECT n FROM t") == [[2]]


def test_a_replacement_is_unseen_until_it_commits(project, postgres, configure):
    configure(write_policy="replace_table")
    project.write("a.json", numbered(2))
    project.sync()
    project.write("a.json", numbered(5, start=2))
    with postgres.connect(autocommit=False) as blocker:
        blocker.execute("LOCK _skippr_tables IN SHARE MODE")
        sync = project.start("sync", "--once")
        wait_for_a_blocked_session(postgres)
        assert postgres.sql("SELECT count(*) FROM t") == [[2]]
    assert sync.wait() == 0
    assert postgres.sql("SELECT count(*) FROM t") == [[3]]


def test_a_view_in_the_way_is_named_and_the_rows_wait(project, postgres, configure):
    project.write("a.json", lines({"kg": 1}))
    project.sync()
    postgres.sql("CREATE VIEW model AS SELECT kg FROM t")
    project.write("b.json", lines({"kg": 1.5}))
    failed = project.sync(status=1)
    assert failed["pending"] == 1
    assert "view model" in failed["stderr"]
    postgres.sql("DROP VIEW model")
    assert project.sync()["delivered"] == 1


def test_an_interrupt_ends_a_wait_for_a_lock(project, postgres, configure):
    postgres.sql("CREATE TABLE t (n bigint)")
    project.write("a.json", numbered(2))
    with postgres.connect(autocommit=False) as blocker:
        blocker.execute("LOCK t")
        sync = project.start("sync", "--once")
        wait_for_a_blocked_session(postgres)
        sync.send_signal(signal.SIGINT)
        assert sync.wait(timeout=30) != 0
    assert project.sync()["delivered"] == 2


def relay_all_but_the_reply_to_commit(listener, port):
    client, _ = listener.accept()
    listener.close()
    with client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
        threading.Thread(target=forward, args=(client, server), daemon=True).start()
        while b"COMMIT" not in (reply := server.recv(65536)):
            client.sendall(reply)
        client.shutdown(socket.SHUT_RDWR)


def forward(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)


def test_a_lost_reply_to_commit_doubles_nothing(project, postgres, configure):
    listener = socket.create_server(("127.0.0.1", 0))
    configure({"port": listener.getsockname()[1], "sslmode": "disable"})
    relay = (listener, postgres.server.port)
    threading.Thread(target=relay_all_but_the_reply_to_commit, args=relay, daemon=True).start()
    project.write("a.json", numbered(3))
    failed = project.sync(status=1)
    assert failed["pending"] == 3
    assert "cannot connect to Postgres" in failed["stderr"]
    assert postgres.sql("SELECT count(*) FROM t") == [[3]]
    configure()
    assert project.sync()["delivered"] == 3
    assert postgres.sql("SELECT count(*) FROM t") == [[3]]


def test_tls_checks_the_server_when_asked(project, postgres, configure, monkeypatch):
    configure({"sslmode": "verify-full"})
    project.write("a.json", numbered(1))
    monkeypatch.setenv("HOME", str(project.root))
    assert "certificate" in project.sync(status=1)["stderr"]
    monkeypatch.setenv("SSL_CERT_FILE", str(postgres.server.certificate))
    assert project.sync()["delivered"] == 1


def test_doctor_names_a_wrong_password_and_a_missing_grant(
    project, postgres, configure, monkeypatch
):
    project.write("a.json", numbered(1))
    project.run("doctor")
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [[0]]
    postgres.sql(f"CREATE ROLE {postgres.name} LOGIN PASSWORD '{PASSWORD}'")
    configure({"user": postgres.name})
    assert "may not create a table" in project.run("doctor", status=1).stdout
    monkeypatch.setenv("TEST_POSTGRES_PASSWORD", "hunter2")
    report = project.run("doctor", status=1).stdout
    assert "Check `user` and `password`" in report
    assert "hunter2" not in report


def test_a_connection_string_reaches_a_pooler_and_dbt(project, postgres, pooled, monkeypatch):
    monkeypatch.setenv("SINK_URL", pooled.url)
    point_at(project, "Postgres", {"connection_string": "${SINK_URL}"}, **MERGE)
    for n in (1, 2):
        project.write(f"{n}.json", lines({"id": 1, "n": n}))
        project.sync()
    assert postgres.sql("SELECT n FROM t") == [[2]]
    profile = project.run("dbt", "profiles").stdout
    assert f"port: {pooled.server.port}" in profile
    assert postgres.name in profile
    assert PASSWORD not in profile


TYPED = """
    CREATE TABLE t (id uuid PRIMARY KEY, ids uuid[], flags bool[], small int[], large bigint[],
        singles real[], doubles float8[], fares numeric(9,2)[], days date[], clocks time[],
        walls timestamp[], instants timestamptz[], notes text[], raws bytea[], docs jsonb[]);
    INSERT INTO t VALUES (gen_random_uuid(), ARRAY[gen_random_uuid(), NULL], '{t,f}', '{1,NULL}',
        '{}', '{0.1,NaN}', '{-0,Infinity}', '{-12.5}', '{0001-01-01}', '{23:59:59.999999}',
        '{2031-03-04 05:06}', '{2031-03-04 05:06+02}', ARRAY['', 'NULL', NULL, '"\\{,é'],
        ARRAY['\\x00ff'::bytea], ARRAY['{"a": [1]}'::jsonb]);
    INSERT INTO t (id) VALUES (gen_random_uuid());"""


def mirror_into_postgres(mirror, **sink):
    block = {**mirror.database.block, "schema": "copy", **sink}
    mirror.configure(sink={"Postgres": block}, source={"tables": ["public.t"]})


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("copy_format", ["binary", "csv"])
def test_a_mirror_keeps_uuids_and_arrays(project, postgres, mirror, copy_format):
    postgres.sql(TYPED)
    mirror_into_postgres(mirror, format=copy_format)
    for change in ("", "UPDATE t SET large = '{1}'", "DELETE FROM t WHERE ids IS NULL"):
        postgres.sql(change)
        mirror.sync()
        assert mirror.columns("copy.postgres_t") == mirror.columns()
        as_text = "SELECT r::text FROM {} AS r ORDER BY 1"
        assert postgres.sql(as_text.format("copy.postgres_t")) == postgres.sql(as_text.format("t"))


def test_a_table_that_has_text_and_jsonb_for_them_keeps_those(project, postgres, mirror):
    postgres.sql("CREATE TABLE t (id uuid PRIMARY KEY, tags int[])")
    postgres.sql("INSERT INTO t VALUES (gen_random_uuid(), '{1}')")
    postgres.sql("CREATE SCHEMA copy; CREATE TABLE copy.postgres_t (id text, tags jsonb)")
    mirror_into_postgres(mirror)
    mirror.sync()
    project.run("sync", "--once", "--full-refresh")
    postgres.sql("UPDATE t SET tags = '{2}'")
    mirror.sync()
    assert mirror.columns("copy.postgres_t") == [["id", "text"], ["tags", "jsonb"]]
    assert postgres.sql("SELECT tags FROM copy.postgres_t") == [[[2]]]


def test_renewed_columns_keep_their_places_and_indexes(project, postgres, configure):
    configure(**MERGE)
    project.write("a.json", lines({"id": 1, "code": 7, "gone": True}))
    project.sync()
    postgres.sql("ALTER TABLE t ADD mine int DEFAULT 5, ALTER code SET NOT NULL")
    project.write("a.json", lines({"id": "a", "code": [1], "fresh": 1.5}))
    project.run("sync", "--once", "--full-refresh", "--force")
    assert postgres.sql("SELECT * FROM t") == [["a", [1], 5, 1.5]]
    # Only `fresh` has taken up a new column number, after the first three and `mine`.
    numbers = "SELECT max(attnum) FROM pg_attribute WHERE attrelid = 't'::regclass"
    assert postgres.sql(numbers) == [[5]]
    ((index,),) = postgres.sql("SELECT indexdef FROM pg_indexes WHERE tablename = 't'")
    assert index.endswith("(id)")


def test_the_environment_fills_the_block(project, postgres, monkeypatch):
    point_at(project, "Postgres", {})
    project.write("a.json", numbered(2))
    variables = {"HOST": "127.0.0.1", "PORT": postgres.server.port, "USER": USER}
    variables |= {"PASSWORD": PASSWORD, "DATABASE": postgres.name}
    for name, value in {**variables, "SCHEMA": "raw", "SSLMODE": "require"}.items():
        monkeypatch.setenv(f"POSTGRES_{name}", str(value))
    project.sync()
    assert postgres.sql("SELECT count(*) FROM raw.t") == [[2]]

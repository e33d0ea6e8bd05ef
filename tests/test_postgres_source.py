"""The Postgres source without replication, and the values that every mode loads."""

import math
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pytest

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MOMENT = datetime(2031, 3, 4, 8, 30, 0, 250_000, tzinfo=timezone.utc)

#: The type, a literal, and what pyiceberg must read.
EXACT = [
    ("boolean", "t", True),
    ("smallint", "-32768", -32768),
    ("bigint", "9223372036854775807", 2**63 - 1),
    ("real", "0.1", 0.10000000149011612),
    ("float8", "0.30000000000000004", 0.1 + 0.2),
    ("float8", "4.9e-324", 5e-324),
    ("float8", "-Infinity", -math.inf),
    ("numeric(38,10)", "-1234567890123456789012345678.0123456789", None),
    ("numeric(12,9)", "0.000000001", Decimal("1e-9")),
    ("numeric", "1.50", Decimal("1.5")),
    ("numeric", "0." + "1" * 40, "0." + "1" * 40),
    ("numeric[]", "{1,-0.25}", [1, Decimal("-0.25")]),
    ("money", "-1000.5", Decimal("-1000.50")),
    ("money[]", "{1234567.89}", [Decimal("1234567.89")]),
    ("numeric(40,0)", "9" * 40, "9" * 40),
    ("numeric(3,-2)", "12345", "12300"),
    ("date", "0001-01-01", date(1, 1, 1)),
    ("time", "23:59:59.999999", time(23, 59, 59, 999_999)),
    ("timestamp", "2031-03-04 08:30:00.25", MOMENT.replace(tzinfo=None)),
    ("timestamptz", "2031-03-04 09:30:00.25+01", MOMENT),
    ("interval", "1 mon 2 days 03:00:00", "1 mon 2 days 03:00:00"),
    ("uuid", UUID, UUID),
    ("json", '{"a":  1}', '{"a":  1}'),
    ("jsonb", '"text"', '"text"'),
    ("bytea", r"\x00ff5c", b"\x00\xff\\"),
    ("text", "a\tb\n\\N é", "a\tb\n\\N é"),
    ("text", "\\N", "\\N"),
    ("text", "", ""),
    ("text", "2031-03-04", "2031-03-04"),
    ("mood", "glad", "glad"),
    ("price", "9.9", Decimal("9.90")),
    ("price[]", "{1,NULL}", [Decimal("1.00"), None]),
    ("int[]", "{}", []),
    ("text[]", r'{"NULL",NULL,"","a,\"b\\}"}', ["NULL", None, "", 'a,"b\\}']),
    ("bytea[]", r'{"\\x01"}', [b"\x01"]),
    ("jsonb[]", '{"[1]"}', ["[1]"]),
    ("timestamptz[]", '{"2031-03-04 08:30:00.25+00"}', [MOMENT]),
    ("box[]", "{(1,1),(0,0);(2,2),(0,0)}", "{(1,1),(0,0);(2,2),(0,0)}"),
]

#: Values that their column's type cannot hold.
MISFITS = [
    ("numeric(5,2)", "NaN"),
    ("numeric", "NaN"),
    ("date", "infinity"),
    ("date", "0044-03-15 BC"),
    ("timestamp", "12000-01-01 00:00:00"),
    ("timestamptz", "-infinity"),
    ("time", "24:00:00"),
    ("int[]", "{{1,2},{3,4}}"),
    ("int[]", "[0:1]={1,2}"),
    ("date[]", "{2031-03-04,infinity}"),
]


@pytest.mark.oldest_postgres_too
def test_copied_and_changed_rows_are_exact_whatever_the_servers_settings(mirror):
    has_negative_scales = mirror.database.server.version >= 15
    exact = [case for case in EXACT if has_negative_scales or ",-" not in case[0]]
    cases = [case[:2] for case in exact + MISFITS] + [("float8", "NaN")]
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _) in enumerate(cases))
    mirror.sql(f"""
        CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(6,2);
        CREATE TABLE t (id int PRIMARY KEY, {columns})""")
    for setting in (
        *("DateStyle = 'SQL, DMY'", "extra_float_digits = -5", "bytea_output = escape"),
        "IntervalStyle = sql_standard",
        "TimeZone = 'Asia/Kathmandu'",
    ):
        mirror.sql(f"ALTER DATABASE {mirror.database.name} SET {setting}")
    insert = f"INSERT INTO t VALUES (%s{', %s' * len(cases)})"
    mirror.configure()
    for first in (1, 3):
        mirror.sql(insert, [first, *(literal for _, literal in cases)])
        mirror.sql(f"INSERT INTO t VALUES ({first + 1})")
        mirror.sync()

    rows = {
        row["id"]: row for row in mirror.project.iceberg("postgres_t").scan().to_arrow().to_pylist()
    }
    right = {f"c{n}": Decimal(text) if v is None else v for n, (_, text, v) in enumerate(exact)}
    for n, (_, literal) in enumerate(MISFITS, len(exact)):
        right |= {f"c{n}": None, f"c{n}_string": literal}
    for key in (1, 3):
        assert math.isnan(rows[key].pop(f"c{len(cases) - 1}"))
        assert rows[key] == {"id": key, **right}
        assert set(rows[key + 1].values()) == {key + 1, None}


@pytest.mark.oldest_postgres_too
def test_a_repeated_snapshot_replaces_each_table(mirror):
    mirror.configure("snapshot", source={"tables": ["t", 'Sales.Big "Orders']})
    mirror.sql("""
        CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 3);
        CREATE SCHEMA "Sales"; CREATE TABLE "Sales"."Big ""Orders" (id int PRIMARY KEY);
        INSERT INTO "Sales"."Big ""Orders" VALUES (7)""")
    mirror.sync()
    assert mirror.lake(table="sales_big_orders") == [[7]]
    mirror.sql('DELETE FROM t WHERE n = 2; DELETE FROM "Sales"."Big ""Orders"')
    mirror.sync()
    assert mirror.lake() == [[1], [3]]
    assert mirror.lake(table="sales_big_orders") == []
    assert mirror.slots() == mirror.publications() == []


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_cursor_misses_no_row_that_commits_late(mirror, key):
    mirror.sql(f"CREATE TABLE t (id serial {key}, note text); INSERT INTO t(note) VALUES ('a')")
    mirror.configure("snapshot", source={"cursor_field": "id"})
    mirror.sync()
    with mirror.database.connect(autocommit=False) as slow:
        slow.execute("INSERT INTO t(note) VALUES ('late')")
        mirror.sql("INSERT INTO t(note) VALUES ('prompt')")
        mirror.sync()
        assert len(mirror.lake()) == 2
    mirror.sync()
    assert mirror.lake() == mirror.source()
    mirror.sql("INSERT INTO t(note) VALUES ('last')")
    assert mirror.sync()["read"] == 1
    assert mirror.lake() == mirror.source()


def test_a_view_can_be_named_and_given_a_namespace(mirror, monkeypatch):
    mirror.sql("CREATE TABLE other (n int); CREATE VIEW v AS SELECT 5 AS n")
    monkeypatch.setenv("TEST_URL", mirror.database.url)
    mirror.configure_source(
        {"connection_string": "${TEST_URL}", "tables": ["public.v"], "namespace": "five"}
    )
    mirror.sync()
    assert mirror.project.query("FROM p.five") == [[5]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"tables": ["order"]}, "orders"),
        ({"namespace": "all"}, "would both be loaded into all"),
        ({"cursor_field": "updated"}, "no table has the cursor_field updated"),
        ({"cursor_field": "id", "cdc_mode": "cdc_only"}, "replication finds the changes"),
        ({"replication_slot_name": "My Slot"}, "cannot name a slot"),
    ],
)
def test_a_wrong_option_is_refused(mirror, source, message):
    mirror.sql("CREATE TABLE orders (id int); CREATE TABLE t (id int)")
    mirror.configure("snapshot", source=source)
    assert message in mirror.sync(status=1)["stderr"]


@pytest.mark.parametrize("password", ["hush", "hush@hush", "hush/hush", "1/hush", "hush%zz"])
def test_no_message_or_file_has_the_password(mirror, monkeypatch, password):
    # The user's name is where libpq would go if it took that for the host.
    port = mirror.database.server.port
    password = password.replace("1/", f"{port}/")
    monkeypatch.setenv("TEST_URL", f"postgresql://127.0.0.1:{password}@127.0.0.1:{port}/postgres")
    mirror.configure_source({"connection_string": "${TEST_URL}"})
    for command in ("sync --once --log debug", "doctor", "status"):
        done = mirror.project.run(*command.split(), status=0 if command == "status" else 1)
        assert "Postgres" in done.stdout + done.stderr
        assert "hush" not in done.stdout + done.stderr
    files = [path for path in mirror.project.root.rglob("*") if path.is_file()]
    assert [path for path in files if b"hush" in path.read_bytes()] == []


def test_discover_and_doctor_change_nothing(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, total numeric(9,2))")
    mirror.configure()
    assert "1 table to replicate" in mirror.project.run("doctor", "--output", "json").stdout
    mirror.project.run("discover")
    assert "decimal(9,2)" in mirror.project.run("schema").stdout
    assert mirror.slots() == mirror.publications() == []

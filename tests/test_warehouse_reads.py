"""Reading a warehouse's rows back: to see that a full refresh loses none, and to look some up."""

import pytest

import web
from postgres_server import PASSWORD
from warehouses import MERGE, set_sink

#: The type of each column, and two values.
SINGLE_VALUES = {
    "flag": ("boolean", True, False),
    "small": ("long", -(2**31), 7),
    "large": ("long", 2**63 - 1, -1),
    "fraction": ("double", 0.1 + 0.2, float("nan")),
    "day": ("date", "0001-01-01", "9999-12-31"),
    "wall": ("timestamp", "1969-12-31T23:59:59.000001", "2231-03-04T00:00:00.000001"),
    "instant": ("timestamptz", "2031-03-04T01:00:00Z", "2031-03-04T01:00:00+02:00"),
    "note": ("string", "", '\\.\n"é",\r\\N'),
    "doc": ("json", {"longer": [1, 2.5], "key": {}}, [None, "é"]),
    "fare": ("decimal(9,2)", "-12.50", "0.01"),
}
DECIMALS = {
    f"d{scale}": (f"decimal(38,{scale})", f"-{'9' * 38}e-{scale}", f"1000000000000e-{scale}")
    for scale in (0, 1, 2, 3, 4, 37, 38)
}


@pytest.fixture
def load(project):
    """Loads the table `t` from an API, which gives the same rows to a full refresh."""

    def load(plugin, block, columns):
        rows = [{name: each[n] for name, each in columns.items()} for n in (1, 2)]
        types = {name: each[0] for name, each in columns.items()}
        nested = [row | {"spot": row, "tags": [row["large"], None]} for row in rows]
        api.play([*nested, {"note": "last"}])
        types |= {f"spot.{name}": kind for name, kind in types.items()}
        source = {"url": api.url, "namespace": "t"}
        web.configure(project, "HttpClient", source, write_policy="append", columns=types)
        set_sink(project, plugin, block)
        project.sync()

    with web.Api() as api:
        yield load


def refresh(project, status=0):
    return project.run("sync", "--once", "--full-refresh", status=status).stderr


@pytest.mark.parametrize("copy_format", ["binary", "csv"])
def test_every_value_comes_back_from_postgres(project, postgres, load, copy_format):
    load("Postgres", {**postgres.block, "format": copy_format}, SINGLE_VALUES | DECIMALS)
    refresh(project)
    # A value that no type of ours holds differs even from a null.
    postgres.sql("ALTER TABLE t ALTER small TYPE text")
    for change in (
        *("fare = 'NaN'", "day = 'infinity'", "wall = '-infinity'", "small = 'many'"),
        *("spot = '[1]'", """spot = '{"other": 1}'""", "tags = '7'", "doc = '1'"),
    ):
        postgres.sql(f"UPDATE t SET {change} WHERE flag IS NULL")
        assert "has 1 row that" in refresh(project, status=1), change
        postgres.sql(f"UPDATE t SET {change.split()[0]} = NULL WHERE flag IS NULL")
    refresh(project)


def test_every_value_comes_back_from_snowflake(project, snowflake, load):
    load("Snowflake", snowflake.block, SINGLE_VALUES)
    snowflake.sql("UPDATE t SET large = 2 WHERE large = -1")
    assert "has 1 row that" in refresh(project, status=1)
    snowflake.sql("UPDATE t SET large = -1 WHERE large = 2")
    refresh(project)


@pytest.mark.parametrize("plugin", ["Postgres", "Snowflake"])
def test_so_do_the_types_that_only_a_typed_source_has(project, mirror, request, plugin):
    mirror.sql(
        "CREATE TABLE t AS SELECT *, ARRAY[small] AS smalls, ARRAY[single] AS singles, "
        "ARRAY[clock] AS clocks, ARRAY[raw, NULL] AS raws FROM (VALUES "
        "(7, 0.1::real, '23:59:59.999999'::time, '\\x00ff'::bytea), (-1, '-Infinity', '00:00', '')"
        ") AS v (small, single, clock, raw)"
    )
    block = request.getfixturevalue(plugin.lower()).block
    sink = {plugin: block | ({"schema": "copy"} if plugin == "Postgres" else {})}
    source = {"tables": ["public.t"], "cursor_field": "small"}
    mirror.configure("snapshot", sink=sink, source=source, write_policy="append")
    mirror.sync()
    refresh(project)
    mirror.sql("UPDATE t SET raws = '{}' WHERE small = 7")
    assert "has 1 row that" in refresh(project, status=1)


@pytest.mark.parametrize("is_created", [False, True])
def test_the_backlog_applies_on_top_of_the_table(project, postgres, is_created):
    with web.Api() as api:
        web.configure(project, "HttpClient", {"url": api.url, "namespace": "t"}, **MERGE)
        set_sink(project, "Postgres", postgres.block)
        if is_created:
            api.play([{"id": 1, "kg": 1}, {"id": 2, "kg": 1}])
            project.sync()
        web.configure(project, "HttpClient", {"url": api.url, "namespace": "t"}, **MERGE)
        api.play([{"id": 2, "kg": 1.5}, {"id": 3, "kg": 1, "new": "a"}])
        project.sync()
        set_sink(project, "Postgres", postgres.block)
        api.play([{"id": 9, "kg": 1.5}])
        assert f"has {2 + is_created} rows that" in refresh(project, status=1)


def test_row_security_is_an_error_and_hides_nothing(project, postgres, load):
    load("Postgres", postgres.block, SINGLE_VALUES)
    postgres.sql(
        f"CREATE ROLE {postgres.name} LOGIN PASSWORD '{PASSWORD}'; "
        f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {postgres.name}; "
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY"
    )
    set_sink(project, "Postgres", {**postgres.block, "user": postgres.name})
    assert "row-level security" in refresh(project, status=1)


LARGE_VALUES = """
    CREATE TABLE t (id int, zone text, raw_key bytea, day date, tag uuid, n int,
        body text, raw bytea, words text[], PRIMARY KEY (id, zone, raw_key, day, tag));
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL,
        ALTER words SET STORAGE EXTERNAL;
    INSERT INTO t SELECT g, 'O''Hara \\', '\\x00ff', '2031-03-04', gen_random_uuid(), 0,
        repeat(g::text, size), convert_to(repeat('é', size), 'UTF8'), ARRAY[repeat('w', size), NULL]
    FROM generate_series(1, 3000) g,
        LATERAL (SELECT CASE WHEN g <= 60 THEN 3000 ELSE 1 END) s(size);"""


def test_unchanged_values_are_found_in_postgres_by_its_index(postgres, mirror):
    postgres.sql(LARGE_VALUES)
    mirror.use_postgres_sink()
    mirror.sync()
    postgres.sql("UPDATE t SET n = 1 WHERE id <= 60")
    # Each statement that reads the table is then logged with its plan.
    postgres.sql(f"ALTER DATABASE {postgres.name} SET session_preload_libraries = auto_explain")
    postgres.sql(f"ALTER DATABASE {postgres.name} SET auto_explain.log_min_duration = 0")
    mirror.sync()
    log = (postgres.server.certificate.parents[1] / "log").read_text()
    plan = log[log.rindex("TO STDOUT (FORMAT binary)") :].partition("LOG:")[0]
    assert "Index Cond: ((id = " in plan
    select = "SELECT id, n, body, raw, to_jsonb(words) FROM {} ORDER BY id"
    assert postgres.sql(select.format("copy.postgres_t")) == postgres.sql(select.format("t"))


def test_unchanged_values_are_found_in_snowflake(postgres, mirror, snowflake):
    postgres.sql(LARGE_VALUES + "DELETE FROM t WHERE id > 3")
    mirror.configure(sink={"Snowflake": snowflake.block}, source={"tables": ["public.t"]})
    mirror.sync()
    postgres.sql("UPDATE t SET n = 1 WHERE id <= 2")
    mirror.sync()
    select = "SELECT id, n, body, raw FROM {} ORDER BY id"
    assert snowflake.sql(select.format("postgres_t")) == postgres.sql(select.format("t"))

"""`verify --source` with a Postgres source, against a real server."""

import threading
from contextlib import contextmanager

import pytest

from postgres_server import PASSWORD
from service import Service
from verified import Verified, repair

TABLE = """
    CREATE TABLE t (id int PRIMARY KEY, n int, note text);
    INSERT INTO t SELECT n, n, 'row ' || n FROM generate_series(1, 1000) n;"""
THREE_CHANGES = """
    UPDATE t SET n = -1 WHERE id = 7; INSERT INTO t VALUES (5000, 0, '');
    DELETE FROM t WHERE id = 9"""
THREE_FINDINGS = [("changed", "7", "n"), ("missing", "5000"), ("extra", "9")]

EVERY_TYPE = r"""
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN price AS numeric(6,2);
    CREATE TABLE t (
      id int PRIMARY KEY, "Flag" bool, small int2, big int8, object oid, single real, wide float8,
      fixed numeric(38,9), tiny numeric(5,5), free numeric, cash money, cost price, day date,
      clock time, local timestamp, instant timestamptz, span interval, doc json, tree jsonb,
      bytes bytea, padded char(4), ref uuid, address inet, feeling mood, both_ pair, ints int[],
      days date[], pads char(3)[], docs jsonb[], costs price[], boxes box[], days_range daterange);
    INSERT INTO t (id) VALUES (1);
    INSERT INTO t VALUES (
      2, true, -32768, 9223372036854775807, 4294967295, 16777216, 0.1,
      -12345678901234567890123456789.123456789, 0.00012, 998.73, 1000.5, 10000 / 7.0, '0001-01-01',
      '23:59:59.999999', '9999-12-31 23:59:59.999999', '1969-12-31 23:59:59.5+02', '1 year 2 s',
      '{"b": 1e2,  "a": [1.50, null], "b": 2}', '{"x": "é"}', '\x00ff', 'ab', gen_random_uuid(),
      '10.0.0.1', 'glad', '(,)', '{1,NULL}', '{2031-01-01}', '{a,"b c"}', ARRAY['[1]'::jsonb],
      '{1.5}', ARRAY['(1,1),(0,0)'::box], '[2031-01-01,)');
    INSERT INTO t (id, single, wide, fixed, free, day, clock, local, instant, ints, days, pads)
    VALUES (3, 'NaN', '-Infinity', 'NaN', 6850, 'infinity', '24:00', '-infinity', '0044-03-15 BC',
            '{{1},{2}}', '{infinity}', '{}'),
           (4, 0, 1e300, 0, 0.125, '10000-01-01', '00:00', 'epoch', 'epoch',
            '[0:0]={1}', '{}', NULL);
"""


@pytest.fixture
def loaded(mirror):
    mirror.sql(TABLE)
    mirror.sync()
    return mirror


def in_postgres(mirror):
    return {"Postgres": {**mirror.database.block, "schema": "copy"}}


def unseen(mirror, statements):
    """Changes the source in a way that replication never hears of."""
    publish = "ALTER PUBLICATION skippr_publication SET (publish = '{}')"
    mirror.sql(publish.format(""))
    mirror.sql(statements)
    mirror.sql(publish.format("insert, update, delete, truncate"))


@contextmanager
def constant_writes(mirror, first_id=10_000):
    """Inserts, updates, deletes and moves rows but none of the first 100."""
    done = threading.Event()

    def write():
        with mirror.database.connect() as connection:
            connection.execute("SET synchronous_commit = off")
            n = 0
            while not done.wait(0.005):
                n += 1
                connection.execute(f"INSERT INTO t VALUES ({first_id + n}, {n}, 'new')")
                connection.execute(f"UPDATE t SET n = n + 1 WHERE id = {101 + n % 400}")
                connection.execute(f"UPDATE t SET id = -id WHERE id = {first_id + n // 2}")
                connection.execute(f"DELETE FROM t WHERE id = {600 + n % 400}")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


def test_a_changed_value_in_a_postgres_sink_is_named_and_repaired(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, v int)")
    mirror.sql("INSERT INTO t SELECT n, n FROM generate_series(1, 50000) n")
    # So little memory that the hashes go to a file.
    mirror.configure(sink=in_postgres(mirror), skippr={"memory_limit": "16MiB"})
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 50000}
    mirror.sql("UPDATE copy.postgres_t SET v = 0 WHERE id = 31337")
    text = mirror.project.run("verify", "--source", status=1).stdout
    assert "postgres_t: 49,999 rows equal to the source, 1 changed\n" in text
    assert "    changed: id = 31337, in v\n" in text
    assert "hint: Run `skipprd verify --source --repair`." in text

    mirror.sql(
        "DELETE FROM copy.postgres_t WHERE id < 3; INSERT INTO copy.postgres_t VALUES (0, 0)"
    )
    assert repair(mirror.project) == 5
    assert mirror.source(table="copy.postgres_t") == mirror.source()


@pytest.mark.parametrize("has_lake", [True, False])
def test_a_repair_loads_only_the_wrong_keys_and_leaves_the_position(mirror, has_lake):
    if not has_lake:
        mirror.project.configure()
        block = {"cdc_mode": "snapshot_then_cdc", "replication_slot_name": mirror.slot}
        mirror.configure_source(mirror.database.block | block)
    mirror.sql(TABLE)
    mirror.sync()
    unseen(mirror, THREE_CHANGES)
    mirror.sql("UPDATE t SET note = 'late' WHERE id = 1; DELETE FROM t WHERE id = 2")
    slots = mirror.slots("slot_name, confirmed_flush_lsn::text")

    found = Verified(mirror.project, ok=False)
    assert found.rows() == THREE_FINDINGS
    assert found.counts() == {"equal": 996, "behind": 2, "changed": 1, "missing": 1, "extra": 1}
    assert repair(mirror.project) == 4
    assert mirror.slots("slot_name, confirmed_flush_lsn::text") == slots
    assert Verified(mirror.project).counts() == {"equal": 998, "behind": 2}
    mirror.sync()
    assert mirror.project.query("FROM p.postgres_t ORDER BY id") == mirror.source()


@pytest.mark.parametrize("sink", ["lake", "postgres"])
def test_constant_writes_raise_no_alarm_and_hide_nothing(mirror, sink):
    mirror.sql(TABLE)
    sink = in_postgres(mirror) if sink == "postgres" else None
    mirror.configure(sink=sink, buffer_threshold_seconds=1)
    mirror.sync()
    with constant_writes(mirror):
        assert Verified(mirror.project).counts()["behind"] > 0
        with Service(mirror.project) as service:
            service.until(lambda: [True] in mirror.slots("active"))
            for _ in range(3):
                assert Verified(mirror.project).counts()["equal"] >= 100
    unseen(mirror, THREE_CHANGES)
    with constant_writes(mirror, 20_000), Service(mirror.project) as service:
        service.until(lambda: [True] in mirror.slots("active"))
        assert Verified(mirror.project, ok=False).rows() == THREE_FINDINGS
        assert "cannot repair" in Verified(mirror.project, "--repair", ok=False).errors


@pytest.mark.parametrize(
    ("mode", "sink"), [("snapshot", "lake"), ("snapshot_then_cdc", "postgres")]
)
def test_every_type_compares_whatever_the_settings_of_the_database(mirror, mode, sink):
    mirror.sql(EVERY_TYPE)
    for setting in ("DateStyle = German", "TimeZone = 'Asia/Tokyo'", "IntervalStyle = iso_8601"):
        mirror.sql(f"ALTER DATABASE {mirror.database.name} SET {setting}")
    mirror.configure(mode, sink=in_postgres(mirror) if sink == "postgres" else None)
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 4}
    if mode == "snapshot":
        return
    unseen(
        mirror,
        """UPDATE t SET wide = 0.1 + 2e-17, doc = '{"b": 2, "a": [1.50000000000000000001, null]}',
                        ints = '{NULL,1}', fixed = fixed + 1e-9 WHERE id = 2;
           UPDATE t SET day = '-infinity', pads = NULL WHERE id = 3""",
    )
    assert Verified(mirror.project, ok=False).rows() == [
        ("changed", "2", "doc", "fixed", "ints", "wide"),
        ("changed", "3", "day_string", "pads"),
    ]
    assert repair(mirror.project) == 4


def test_a_snapshot_tells_later_writes_from_wrong_rows(mirror):
    mirror.sql(TABLE)
    mirror.configure("snapshot", sink=in_postgres(mirror))
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0 WHERE id = 1; INSERT INTO t VALUES (0, 0, '')")
    mirror.sql("DELETE FROM t WHERE id = 2")
    assert Verified(mirror.project).counts() == {"equal": 998, "behind": 3}

    mirror.sync()
    mirror.sql("""
        UPDATE copy.postgres_t SET n = -1 WHERE id = 7; DELETE FROM copy.postgres_t WHERE id = 8;
        INSERT INTO copy.postgres_t VALUES (5000, 0, ''); UPDATE t SET n = 5 WHERE id = 1""")
    found = Verified(mirror.project, ok=False)
    assert found.rows() == [("changed", "7", "n"), ("missing", "8"), ("extra", "5000")]
    repair(mirror.project)
    assert mirror.source(table="copy.postgres_t") == mirror.source()

    mirror.sql("UPDATE t SET n = -n - 1")
    assert "every row has changed since" in Verified(mirror.project, ok=False).errors


def test_a_table_with_no_key_is_a_multiset_and_a_view_has_no_late_rows(mirror):
    mirror.sql("CREATE TABLE t (a int, b text); CREATE VIEW v AS SELECT a FROM t")
    mirror.sql("INSERT INTO t VALUES (1, 'x'), (1, 'x'), (2, NULL)")
    mirror.configure("snapshot", source={"tables": ["t", "v"]}, sink=in_postgres(mirror))
    mirror.sync()
    assert Verified(mirror.project).counts("postgres_v") == {"equal": 3}
    mirror.sql("""
        UPDATE copy.postgres_t SET a = 2, b = NULL
        WHERE ctid = (SELECT ctid FROM copy.postgres_t WHERE a = 1 LIMIT 1);
        INSERT INTO t VALUES (3, 'late')""")
    found = Verified(mirror.project, ok=False)
    assert found.rows("postgres_t") == [("missing", "1", "x"), ("extra", "2", None)]
    assert found.rows("postgres_v") == [("missing", "3")]
    assert "may only have changed in the source" in found.table("postgres_v")["notes"][0]
    repair(mirror.project)


def test_a_cursor_is_behind_with_new_rows_but_not_with_deleted_ones(mirror):
    mirror.sql(TABLE)
    mirror.configure("snapshot", source={"cursor_field": "n"}, sink=in_postgres(mirror))
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (2000, 2000, ''); UPDATE t SET n = 2001 WHERE id = 1")
    assert Verified(mirror.project).counts() == {"equal": 999, "behind": 2}
    mirror.sql("UPDATE copy.postgres_t SET n = -1 WHERE id = 7; DELETE FROM t WHERE id = 9")
    assert Verified(mirror.project, ok=False).rows() == [("changed", "7", "n"), ("extra", "9")]

    left = Verified(mirror.project, "--repair", ok=False)
    assert left.rows() == [("extra", "9")]
    mirror.project.run(*left.errors.split("`")[1].split()[1:])
    assert Verified(mirror.project).counts() == {"equal": 1000}


def test_changes_alone_are_compared_as_far_as_they_go(mirror):
    mirror.sql(TABLE + "ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.configure("cdc_only")
    mirror.sync()
    assert "it gets only changes" in Verified(mirror.project, ok=False).errors
    mirror.sql("UPDATE t SET n = 0 WHERE id <= 10")
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 10, "unchecked": 990}
    unseen(mirror, THREE_CHANGES)
    assert Verified(mirror.project, ok=False).rows() == [("changed", "7", "n"), ("extra", "9")]
    repair(mirror.project)


@pytest.mark.parametrize("has_key", [True, False])
def test_a_change_log_is_compared_by_the_rows_that_it_leaves(mirror, has_key):
    mirror.sql(TABLE if has_key else TABLE.replace("PRIMARY KEY", ""))
    mirror.sql("ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.configure(write_policy="append")
    mirror.sync()
    mirror.sql("TRUNCATE t; INSERT INTO t SELECT n, n, '' FROM generate_series(1, 20) n")
    assert "truncated" in Verified(mirror.project, ok=False).errors
    mirror.sql("UPDATE t SET n = 0 WHERE id = 1; DELETE FROM t WHERE id = 2")
    mirror.sync()
    mirror.sql("DELETE FROM t WHERE id = 3")
    assert Verified(mirror.project).counts() == {"equal": 18, "behind": 1}
    unseen(mirror, "DELETE FROM t WHERE id = 9")
    found = Verified(mirror.project, "--repair", ok=False)
    assert found.rows()[0][:2] == ("extra", "9")
    assert "cannot be repaired" in found.errors


def test_transforms_and_altered_columns_are_allowed_for(mirror):
    mirror.sql("""
        CREATE TABLE t ("Id" int PRIMARY KEY, n text, secret text, doc jsonb, old int, gone int,
                        wide int, made timestamptz);
        INSERT INTO t SELECT n, n, 's', '{"a": 1, "token": 2}', n, n, n, now()
        FROM generate_series(1, 20) n""")
    transform = {
        "drop_fields": ["secret", "doc.token"],
        "inject_fields": {"region": "eu"},
        "batch_time_fields": ["made"],
    }
    mirror.configure(transform=transform, columns={"n": "long"}, metadata_columns=True)
    mirror.sync()
    for change in (
        "RENAME COLUMN old TO new",
        "DROP COLUMN gone",
        "ALTER COLUMN wide TYPE VARCHAR",
    ):
        mirror.project.run("query", "--sql", f"ALTER TABLE p.postgres_t {change}")
    unseen(mirror, """UPDATE t SET secret = '', gone = 0, doc = '{"a": 1, "token": 3}'""")
    assert Verified(mirror.project).counts() == {"equal": 20}
    unseen(mirror, """UPDATE t SET old = 0, n = '0' WHERE "Id" = 4""")
    assert Verified(mirror.project, ok=False).rows() == [("changed", "4", "n", "new")]
    assert repair(mirror.project) == 2
    row = "SELECT n, new, wide, region, _source_uri FROM p.postgres_t WHERE id = 4"
    assert mirror.project.query(row) == [[0, 0, "4", "eu", "postgres:public.t"]]

    unseen(mirror, """UPDATE t SET n = 'abc' WHERE "Id" = 5""")
    assert "the config refuses" in Verified(mirror.project, ok=False).errors


def test_tables_and_columns_that_differ_are_named(loaded):
    loaded.sql("CREATE TABLE dropped (id int PRIMARY KEY); CREATE SCHEMA other")
    loaded.sql("INSERT INTO dropped VALUES (1)")
    loaded.sync()
    loaded.sql("""
        DROP TABLE dropped; CREATE TABLE added (id int PRIMARY KEY); CREATE TABLE other.t (id int);
        ALTER TABLE t DROP note, ADD more int DEFAULT 1, ALTER n TYPE numeric(9,2)""")
    found = Verified(loaded.project, ok=False)
    assert "postgres:public.added has no mirror" in found.errors
    assert "postgres_dropped is left over" in found.errors
    table = found.table("postgres_t")
    columns = [table[f"{kind}_columns"] for kind in ("missing", "extra", "retyped")]
    assert columns == [["more"], ["note"], ["n"]]

    loaded.configure(source={"tables": ["t", "added"]})
    repair(loaded.project)
    verdicts = {name: table["verdict"] for name, table in Verified(loaded.project).tables.items()}
    assert verdicts == {
        "postgres_added": "equal",
        "postgres_dropped": "left_over",
        "postgres_t": "equal",
    }


def test_it_sees_what_select_shows(mirror):
    mirror.sql("""
        CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED);
        CREATE TABLE child () INHERITS (t);
        INSERT INTO t VALUES (1); INSERT INTO child VALUES (2)""")
    mirror.configure("snapshot", source={"tables": ["t"]}, sink=in_postgres(mirror))
    mirror.sync()
    mirror.sql("DELETE FROM copy.postgres_t WHERE id = 2; UPDATE copy.postgres_t SET twice = 0")
    assert Verified(mirror.project, ok=False).rows() == [
        ("changed", "1", "twice"),
        ("missing", "2"),
    ]


def test_rows_that_a_policy_hides_are_not_taken_for_deleted(mirror):
    reader = f"reader_{mirror.database.name}"
    mirror.sql(f"{TABLE} CREATE ROLE {reader} LOGIN PASSWORD '{PASSWORD}'")
    mirror.sql(f"GRANT SELECT ON t TO {reader}")
    mirror.configure("snapshot", source={"user": reader})
    mirror.sync()
    mirror.sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    found = Verified(mirror.project, "--repair", ok=False)
    assert found.table()["verdict"] == "unchecked"
    assert "row-level security" in found.errors
    assert len(mirror.lake()) == 1000


def test_without_its_slot_a_late_row_is_not_excused(loaded):
    loaded.await_release()
    loaded.sql(f"SELECT pg_drop_replication_slot('{loaded.slot}')")
    assert Verified(loaded.project).counts() == {"equal": 1000}
    loaded.sql("UPDATE t SET n = 0 WHERE id = 1")
    found = Verified(loaded.project, ok=False)
    assert found.rows() == [("changed", "1", "n")]
    assert "cannot be copied" in found.table()["notes"][0]


def test_python_gets_the_same_and_keys_are_safe_on_a_terminal(mirror):
    mirror.sql("""CREATE TABLE t ("it's" text, day date, n int, PRIMARY KEY ("it's", day))""")
    mirror.sql(r"""INSERT INTO t VALUES (E'a"\\{,', '2031-01-01', 0)""")
    mirror.sync()
    mirror.sql("UPDATE t SET n = 1")
    unseen(mirror, r"INSERT INTO t VALUES (E'\x1b[2J', '2031-01-02', 0)")
    text = mirror.project.run("verify", "--source", status=1).stdout
    assert r"missing: it_s = \x1b[2J, day = 2031-01-02" in text
    session = mirror.project.session()
    assert session.verify(source=True) == Verified(mirror.project, ok=False).json
    assert session.verify(source=True, repair=True)["ok"]
    with pytest.raises(ValueError, match="needs source"):
        session.verify(repair=True)


def test_one_tables_deadletters_excuse_no_row_of_another(mirror):
    mirror.sql("""
        CREATE TABLE replaced (v text); INSERT INTO replaced VALUES ('1'), ('bad');
        CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, '1')""")
    source = {"cursor_field": "id"}
    mirror.configure("snapshot", source=source, columns={"v": "long"}, max_deadletters=9)
    mirror.sync()
    assert Verified(mirror.project).counts("postgres_replaced") == {"equal": 1, "deadlettered": 1}
    mirror.sql("INSERT INTO t VALUES (0, 'bad')")
    mirror.sync(status=1)
    assert "postgres_t lacks 1 row" in Verified(mirror.project, ok=False).errors


@pytest.mark.oldest_postgres_too
@pytest.mark.parametrize("is_partitioned", [False, True])
def test_wrong_rows_are_found_again_among_many_pages(mirror, is_partitioned):
    columns = "CREATE TABLE t (id int PRIMARY KEY, n int, note text)"
    mirror.sql(
        f"""{columns} PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
        if is_partitioned
        else columns
    )
    mirror.sql("INSERT INTO t SELECT n, n, repeat('x', 500) FROM generate_series(1, 12000) n")
    mirror.configure(sink=in_postgres(mirror))
    mirror.sync()
    mirror.sql("""
        UPDATE copy.postgres_t SET n = 0 WHERE id IN (1, 6001);
        DELETE FROM copy.postgres_t WHERE id = 12000""")
    assert Verified(mirror.project, ok=False).rows() == [
        ("changed", "1", "n"),
        ("changed", "6001", "n"),
        ("missing", "12000"),
    ]
    assert repair(mirror.project) == 5


def test_a_table_of_another_schema_is_not_taken_for_the_mirrored_one(mirror):
    mirror.sql(TABLE + "CREATE SCHEMA archive; CREATE TABLE archive.t (LIKE t INCLUDING ALL)")
    mirror.configure("snapshot", source={"namespace": "orders"})
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 1000}


def test_a_cursor_that_a_replaced_table_does_not_use_excuses_nothing(mirror):
    mirror.sql(TABLE)
    mirror.use_postgres_sink("snapshot", source={"cursor_field": "n"}, write_policy="replace_table")
    mirror.sync()
    mirror.sql("UPDATE copy.postgres_t SET note = '' WHERE id = 7; DELETE FROM t WHERE id = 9")
    assert Verified(mirror.project, ok=False).rows() == [("changed", "7", "note")]


def test_a_second_row_for_a_key_does_not_pass_for_a_deleted_one(mirror):
    mirror.sql(TABLE)
    mirror.use_postgres_sink("snapshot")
    mirror.sync()
    mirror.sql("""
        DELETE FROM t WHERE id = 9;
        UPDATE copy.postgres_t SET (id, n, note) = (8, 8, 'row 8') WHERE id = 9""")
    assert Verified(mirror.project, ok=False).rows() == [("extra", "8")]


def test_an_open_transaction_hides_no_damage_to_later_rows(mirror):
    mirror.use_postgres_sink("snapshot")
    with mirror.database.connect(autocommit=False) as holder:
        holder.execute("SELECT pg_current_xact_id()")
        mirror.sql(TABLE)
        mirror.sync()
        mirror.sql("UPDATE copy.postgres_t SET n = -1 WHERE id = 7")
        assert Verified(mirror.project, ok=False).rows() == [("changed", "7", "n")]


def test_money_that_is_declared_as_text_is_equal(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, cash money); INSERT INTO t VALUES (1, 1234.5)")
    mirror.configure(columns={"cash": "string"})
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 1}


def test_a_repair_keeps_a_row_whose_new_value_the_config_refuses(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, '1')")
    mirror.configure(columns={"v": "long"})
    mirror.sync()
    mirror.sql("UPDATE t SET v = 'bad'")
    mirror.sync(status=1)
    assert "Mend those rows" in Verified(mirror.project, "--repair", ok=False).errors
    assert mirror.lake() == [[1, 1]]


def test_a_change_log_may_lack_a_column_that_no_change_has_had(mirror):
    mirror.sql(TABLE + "ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.configure(write_policy="append")
    mirror.sync()
    mirror.sql("ALTER TABLE t ADD c int")
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 1000}


def test_a_change_log_that_has_stopped_is_only_behind(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, v text); ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.sql("INSERT INTO t VALUES (1, '1'), (2, '2'), (3, '3')")
    mirror.configure(write_policy="append", columns={"v": "long"})
    mirror.sync()
    mirror.sql("UPDATE t SET v = 'bad' WHERE id = 1; UPDATE t SET v = '20' WHERE id = 2")
    mirror.sync(status=1)
    mirror.sql("UPDATE t SET v = '1' WHERE id = 1")
    assert Verified(mirror.project).counts() == {"equal": 2, "behind": 1}


@pytest.mark.parametrize("mode", ["snapshot", "snapshot_then_cdc"])
def test_columns_whose_names_collide_are_told_apart(mirror, mode):
    mirror.sql('CREATE TABLE t (id int PRIMARY KEY, "Price $" int, "Price €" text, "Price %" date)')
    mirror.use_postgres_sink(mode)
    for change in (
        "SELECT",
        "INSERT INTO t VALUES (1, NULL, 'a', NULL), (2, 10, 'b', '2031-01-01')",
        'ALTER TABLE t ADD "Price #" bool',
        'ALTER TABLE t DROP "Price #"',
    ):
        mirror.sql(change)
        mirror.sync()
        assert len(mirror.columns("copy.postgres_t")) == len(mirror.columns())
        assert Verified(mirror.project).table()["verdict"] == "equal"
    assert mirror.source("id, price, price_2", "copy.postgres_t") == [[1, None, "a"], [2, 10, "b"]]


def test_an_array_in_a_postgres_sink_is_read_back_with_its_bounds_and_json_nulls(mirror):
    mirror.sql("""
        CREATE TABLE t (id int PRIMARY KEY, ints int[], docs jsonb[], doc jsonb);
        INSERT INTO t SELECT n, '{1,2}', ARRAY['null', NULL, '"null"', '{"a": [1]}']::jsonb[], '[1]'
        FROM generate_series(1, 3) n""")
    mirror.use_postgres_sink()
    mirror.sync()
    assert Verified(mirror.project).counts() == {"equal": 3}
    mirror.sql("""
        UPDATE copy.postgres_t SET ints = '[0:1]={1,2}' WHERE id = 1;
        UPDATE copy.postgres_t SET docs[1] = NULL WHERE id = 2""")
    found = Verified(mirror.project, ok=False)
    assert found.rows() == [("changed", "1", "ints"), ("changed", "2", "docs")]
    repair(mirror.project)
    columns = "id, ints::text, docs::text"
    assert mirror.source(columns, "copy.postgres_t") == mirror.source(columns)


def test_a_repair_that_cures_a_stopped_table_succeeds(mirror):
    mirror.sql("CREATE TABLE t (u int, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    mirror.use_postgres_sink("snapshot", source={"cursor_field": "u"})
    mirror.sync()
    mirror.sql("TRUNCATE t; INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    mirror.sync(status=1)
    repair(mirror.project)
    assert mirror.source(table="copy.postgres_t") == mirror.source()

"""ALTER TABLE, with no sink and on the lake, and what a full refresh keeps of it."""

import json
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

import skippr
from project import lines
from sinks import attach


class Table:
    """The table p.t. Whatever it returns, pyiceberg has agreed with."""

    def __init__(self, project, lake):
        self.project, self.lake, self.files = project, lake, 0
        self.configure()

    def configure(self, **options):
        self.project.configure(lake=self.lake, **options)
        self.session = self.project.session()

    def load(self, *records, text=None, suffix="json"):
        """Returns what the sync said."""
        self.files += 1
        self.project.write(f"{self.files:03}.{suffix}", text or lines(*records))
        return self.project.sync()["stderr"]

    def alter(self, clause):
        return self.session.query(f"ALTER TABLE p.t {clause}").to_pylist()

    def refresh(self, *flags):
        self.project.run("sync", "--full-refresh", *flags)
        self.project.run("verify")

    def rows(self):
        rows = self.session.query("FROM p.t ORDER BY 1").to_pylist()
        if self.lake:
            theirs = self.project.iceberg().scan().to_arrow().to_pylist()
            assert sorted(theirs, key=lambda row: next(iter(row.values()))) == rows
        return rows

    def column(self, name):
        return [row[name] for row in self.rows()]

    def files_on_disk(self):
        return sorted(self.project.root.rglob("*.parquet"))

    def refuses(self, clause, message):
        before = self.rows(), self.files_on_disk()
        with pytest.raises(skippr.Error, match=re.escape(message)):
            self.alter(clause)
        assert (self.rows(), self.files_on_disk()) == before
        assert self.session.query("SHOW PIPELINE p")["altering"].to_pylist() == [False]

    def follow(self, advice):
        self.session.query(re.search("ALTER TABLE.*", advice)[0])


class PostgresTable(Table):
    """Its rows come by way of JSON."""

    def __init__(self, project, database):
        self.database = database
        super().__init__(project, lake=False)

    def configure(self, **options):
        super().configure(**options)
        attach(self.project, "data_sink", {"Postgres": self.database.block})
        self.session = self.project.session()

    def rows(self):
        return [row for (row,) in self.database.sql("SELECT to_jsonb(t) FROM t ORDER BY n")]


@pytest.fixture(params=["wal", "lake", "postgres"])
def any_table(project, request):
    if request.param == "postgres":
        return PostgresTable(project, request.getfixturevalue("postgres"))
    return Table(project, lake=request.param == "lake")


@pytest.fixture(params=[False, True], ids=["wal", "lake"])
def table(project, request):
    return Table(project, request.param)


@pytest.fixture
def wal_table(project):
    return Table(project, lake=False)


def test_rename_and_drop_rewrite_nothing_and_hold_for_later_records(table):
    table.load({"n": 1, "oldName": "a", "junk": 1, "s": {"x": 1, "y": 2}, "l": [{"x": 1, "y": 2}]})
    files = table.files_on_disk()
    assert table.alter("RENAME COLUMN old_name TO label") == [
        {"pipeline": "p", "table": "t", "result": "renamed old_name to label"}
    ]
    for clause in ("DROP COLUMN junk", "RENAME s.x TO z", "DROP s.y", "DROP l[].x"):
        table.alter(clause)
    assert table.files_on_disk() == files
    table.load(
        {"n": 2, "oldName": "b", "junk": {"deep": 1}, "s": {"x": 3, "y": 4}, "l": [{"x": 5}]},
        {"n": 3, "Old Name": "c", "JUNK": 2, "l": []},
        {"n": 4, "label": "d", "l": []},
    )
    assert table.rows() == [
        {"n": 1, "label": "a", "s": {"z": 1}, "l": [{"y": 2}]},
        {"n": 2, "label": "b", "s": {"z": 3}, "l": [{"y": None}]},
        {"n": 3, "label": "c", "s": None, "l": []},
        {"n": 4, "label": "d", "s": None, "l": []},
    ]


def test_a_merge_takes_past_and_future_values(table):
    table.load({"n": 1, "a": "07"}, {"n": 2, "b": 8}, {"n": 3, "a": "9", "b": 9})
    table.alter("MERGE COLUMN a INTO b")
    table.load({"n": 4, "a": "010"}, {"n": 5, "a": None, "b": 11}, {"n": 6, "a": 12, "b": 12})
    table.load(text="n,a,b\n7,13,\n8,NA,14\n", suffix="csv")
    assert table.rows() == [{"n": n, "b": n + 6} for n in range(1, 9)]

    table.load({"n": 9, "a": 1, "b": 2})
    assert table.rows()[-1] == {"n": 9, "b": 2, "a": 1}
    table.refuses("MERGE a INTO b", "a row has 1 in a and 2 in b")


def test_nested_columns_change_type_and_merge(table):
    table.load(
        {"n": 1, "s": {"d": "x", "k": 1}, "l": [{"v": 1}, None, {"w": 2}], "tags": [1, None]},
        {"n": 2, "home": {"k": 2, "extra": True}, "l": []},
    )
    table.alter("ALTER s.k TYPE DECIMAL(4,1)")
    table.alter("MERGE l.w INTO v")
    table.alter("ALTER COLUMN tags TYPE VARCHAR[]")
    table.alter("MERGE home INTO s")
    table.load({"n": 3, "home": {"k": 2.5}, "l": [{"w": 3}], "tags": [4]})
    assert table.column("s") == [
        {"d": "x", "k": Decimal("1.0"), "extra": None},
        {"d": None, "k": Decimal("2.0"), "extra": True},
        {"d": None, "k": Decimal("2.5"), "extra": None},
    ]
    assert table.column("l") == [[{"v": 1}, None, {"v": 2}], [], [{"v": 3}]]
    assert table.column("tags") == [["1", None], None, ["4"]]


def test_a_new_type_stays_and_later_misfits_are_kept(table):
    table.load({"n": 1, "v": 4.0}, {"n": 2})
    table.alter("ALTER COLUMN v TYPE BIGINT")
    table.load({"n": 3, "v": 5.0}, {"n": 4, "v": "many"})
    assert table.column("v") == [4, None, 5, None]
    assert table.column("v_string") == [None, None, None, "many"]

    table.alter("DROP COLUMN v_string")
    table.load({"n": 5, "v": "more"})
    assert table.rows()[-1] == {"n": 5, "v": None}


def test_a_promotion_rewrites_nothing(table):
    numbers = pyarrow.table({"n": pyarrow.array([1], pyarrow.int32())})
    pyarrow.parquet.write_table(numbers, table.project.root / "in/a.parquet")
    table.project.sync()
    files = table.files_on_disk()
    table.alter("ALTER COLUMN n TYPE BIGINT")
    assert table.files_on_disk() == files
    table.load({"n": 2**40})
    assert table.column("n") == [1, 2**40]


def test_a_value_that_would_change_refuses_the_statement(table):
    table.load({"n": 1, "v": 1.0, "price": 1, "big": 2**53 + 1})
    table.load({"n": 2, "v": 1.25, "price": "free"})
    table.refuses("ALTER v TYPE BIGINT", "v holds 1.25, which is not exactly a long")
    table.refuses("ALTER v TYPE DECIMAL(5,1)", "1.25")
    table.refuses("ALTER big TYPE DOUBLE", "9007199254740993")
    table.refuses("MERGE price_string INTO price", 'price_string holds "free"')


def test_only_the_rows_that_survived_a_merge_by_key_are_converted(project):
    table = Table(project, lake=True)
    table.configure(write_policy="merge_by_key", primary_key=["n"])
    table.load({"n": 1, "v": "bad"}, {"n": 2, "v": "2"})
    table.load({"n": 1, "v": "1"})
    table.alter("ALTER v TYPE BIGINT")
    table.load({"n": 2, "v": "3"})
    assert table.column("v") == [1, 3]


def test_rewritten_segments_keep_their_order_and_what_they_replace(wal_table):
    wal_table.configure(write_policy="replace_partition", transform={"batch_partition_fields": "k"})
    wal_table.load({"v": 1, "k": "a"}, {"v": 2, "k": "b"})
    wal_table.load({"v": 3, "k": "a"})
    wal_table.alter("ALTER v TYPE VARCHAR")
    assert wal_table.column("v") == ["2", "3"]


@pytest.mark.parametrize(
    ("first", "misfit", "united"),
    [
        (1, "free", ["1", "free", "1", "free"]),
        (1, True, ["1", "true", "1", "true"]),
        ("x", [1], ["x", "[1]", "x", "[1]"]),
        ([1], ["a", 2], ["[1]", '["a",2]', "[1]", '["a",2]']),
    ],
)
def test_the_advice_on_a_sibling_makes_one_column(table, first, misfit, united):
    table.load({"n": 1, "s": {"v": first}})
    table.follow(table.load({"n": 2, "s": {"v": misfit}}))
    assert "ALTER" not in table.load({"n": 3, "s": {"v": first}}, {"n": 4, "s": {"v": misfit}})
    assert table.column("s") == [{"v": value} for value in united]


@pytest.mark.parametrize(
    ("declared", "text", "value"),
    [
        ("decimal(30,20)", "0.12345678901234567891", Decimal("0.12345678901234567891")),
        ("epoch_ms", "1000", datetime(1970, 1, 1, 0, 0, 1, tzinfo=timezone.utc)),
        ("json", '{"a":[1]}', '{"a":[1]}'),
        ("date", '"04/03/2031"', date(2031, 3, 4)),
    ],
)
def test_the_advice_on_a_new_declaration_runs(wal_table, declared, text, value):
    wal_table.load(text=f'{{"n":1,"v":{text}}}\n')
    wal_table.configure(columns={"v": declared}, source={"date_format": "DD/MM/YYYY"})
    wal_table.follow(wal_table.project.sync(status=1)["stderr"])
    wal_table.load(text=f'{{"n":2,"v":{text}}}\n')
    assert wal_table.rows() == [{"n": 1, "v": value}, {"n": 2, "v": value}]


def test_what_the_schema_or_the_config_rules_out(wal_table):
    transform = {"batch_partition_fields": "k", "batch_order_fields": "o"}
    wal_table.configure(transform=transform, columns={"d": "long"}, metadata_columns=True)
    wal_table.load({"n": 1, "k": 1, "o": 1, "d": 1, "s": {"x": 1}, "price": 1})
    for clause, message in [
        ("DROP prise", "Did you mean 'price'?"),
        ("RENAME n TO PRICE", "there is already a column price"),
        ("MERGE n INTO n", "into itself"),
        ("MERGE s.x INTO n", "not members of one struct"),
        ("DROP s.x", "Drop the whole struct"),
        ("ALTER n[] TYPE DATE", "n is not a list"),
        ("ALTER k TYPE VARCHAR", "`batch_partition_fields` names k"),
        ("RENAME k TO key", "Change the config first"),
        ("DROP o", "`batch_order_fields` names o"),
        ("ALTER d TYPE DOUBLE", "`columns` declares d as long"),
        ("DROP _commit", "Skippr itself fills _commit"),
    ]:
        wal_table.refuses(clause, message)


def test_a_key_is_renamed_once_the_config_has_the_new_name(table):
    policy = {"write_policy": "merge_by_key"}
    table.configure(primary_key=["n"], transform={"batch_partition_fields": "k"}, **policy)
    table.load({"n": 1, "k": "a", "v": 1})
    table.configure(primary_key=["id"], transform={"batch_partition_fields": "kind"}, **policy)
    table.refuses("ALTER n TYPE VARCHAR", "rows are merged by n")
    table.alter("RENAME n TO id")
    table.alter("RENAME k TO kind")
    table.alter("ALTER v TYPE VARCHAR")
    table.load({"n": 1, "k": "b", "v": 2}, {"n": 2, "k": "a", "v": 3})
    assert table.rows() == [{"id": 1, "kind": "b", "v": "2"}, {"id": 2, "kind": "a", "v": "3"}]


def test_a_hostile_name_stays_text(table):
    name = """x"; DROP TABLE 'é' -- /*"""
    quoted = '"' + name.replace('"', '""') + '"'
    table.load({"n": 1, "v": 1})
    table.alter(f"RENAME v TO {quoted}")
    table.follow(table.load({"n": 2, "v": "two"}))
    assert table.rows() == [{"n": 1, name: "1"}, {"n": 2, name: "two"}]


def test_a_schema_can_be_altered_between_discover_and_the_first_sync(table):
    table.project.write("0.json", lines({"n": 1, "secret": "x", "zip": 123}))
    table.project.run("discover")
    table.alter("DROP secret")
    table.alter("ALTER zip TYPE VARCHAR")
    table.project.sync()
    assert table.rows() == [{"n": 1, "zip": "123"}]


def test_a_full_refresh_keeps_every_alteration_and_infers_the_rest(any_table):
    table = any_table
    table.load({"n": 1, "kg": 5, "zip": 123, "secret": "x", "a": 7, "free": "?", "old": True})
    table.load({"n": 2, "b": 8})
    for clause in (
        "RENAME kg TO weight",
        "ALTER zip TYPE VARCHAR",
        "DROP secret",
        "MERGE a INTO b",
    ):
        table.alter(clause)
    again = {"n": 1, "kg": 5.5, "zip": 123, "Secret": "x", "a": 7, "free": 4}
    table.project.write("001.json", lines(again))
    expected = [
        {"n": 1, "weight": 5.5, "zip": "123", "b": 7, "free": 4},
        {"n": 2, "weight": None, "zip": None, "b": 8, "free": None},
    ]
    for flags in (["--force"], []):
        table.refresh(*flags)
        assert table.rows() == expected

    table.load({"n": 3, "kg": 1, "zip": 9, "secret": "y", "a": 2})
    assert table.rows() == [*expected, {"n": 3, "weight": 1, "zip": "9", "b": 2, "free": None}]


def test_a_full_refresh_keeps_the_alterations_of_members(table):
    table.load(
        {"n": 1, "s": {"x": 1, "y": 2, "k": 3}, "l": [{"v": 1, "pin": 4}], "tags": [5]},
        {"n": 2, "home": {"k": 6}, "l": [{"w": 2}], "tags": []},
    )
    for clause in ("RENAME s.x TO z", "DROP s.y", "MERGE home INTO s", "ALTER s.k TYPE VARCHAR"):
        table.alter(clause)
    for clause in ("DROP l[].pin", "MERGE l.w INTO v", "ALTER tags[] TYPE VARCHAR"):
        table.alter(clause)
    table.refresh()
    assert table.rows() == [
        {"n": 1, "s": {"z": 1, "k": "3"}, "l": [{"v": 1}], "tags": ["5"]},
        {"n": 2, "s": {"z": None, "k": "6"}, "l": [{"v": 2}], "tags": []},
    ]


def test_a_renamed_key_still_merges_after_a_full_refresh(any_table):
    any_table.configure(write_policy="merge_by_key", primary_key=["order", "ln"])
    any_table.load(*({"n": n, "order": 1, "ln": n % 2} for n in range(3)))
    any_table.configure(write_policy="merge_by_key", primary_key=["order", "line"])
    any_table.alter("RENAME ln TO line")
    any_table.refresh()
    any_table.load({"n": 3, "order": 1, "ln": 1})
    assert any_table.rows() == [{"n": 2, "order": 1, "line": 0}, {"n": 3, "order": 1, "line": 1}]


def test_a_declaration_wins_over_an_alteration_in_a_full_refresh(any_table):
    any_table.load({"n": 1, "v": 2, "kg": 3, "junk": 4})
    for clause in ("ALTER v TYPE VARCHAR", "RENAME kg TO weight", "DROP junk"):
        any_table.alter(clause)
    any_table.configure(columns={"v": "long", "weight": "string", "junk": "string"})
    any_table.refresh()
    assert any_table.rows() == [{"n": 1, "v": 2, "weight": "3", "junk": "4"}]


@pytest.mark.parametrize("late", ["p.t", "p.u"], ids=["column", "table"])
def test_a_full_refresh_keeps_alterations_for_records_after_its_sample(wal_table, late):
    wal_table.configure(transform={"namespace_fields": "to"})
    sample = [{"n": 0}] * 10_000
    wal_table.load(*sample, {"n": 1, "to": late[-1], "s": {"kg": 2, "pin": 3}, "zip": 4})
    for clause in ("RENAME s.kg TO weight", "DROP s.pin", "ALTER zip TYPE VARCHAR"):
        wal_table.session.query(f"ALTER TABLE {late} {clause}")
    wal_table.refresh()
    assert wal_table.project.query(f"SELECT s, zip FROM {late} WHERE n = 1") == [
        [{"weight": 2}, "4"]
    ]


def test_a_full_refresh_keeps_what_became_of_siblings(table):
    table.load({"n": 1, "a": 1, "b": 1, "c": 1})
    table.load({"n": 2, "a": "x", "b": "y", "c": "z"})
    for clause in ("RENAME a_string TO note", "DROP b_string", "MERGE c INTO c_string"):
        table.alter(clause)
    table.refresh()
    assert table.rows() == [
        {"n": 1, "a": 1, "note": None, "b": 1, "c_string": "1"},
        {"n": 2, "a": None, "note": "x", "b": None, "c_string": "z"},
    ]


def test_the_backlog_is_delivered_first(project):
    Table(project, lake=False).load({"n": 1})
    table = Table(project, lake=True)
    table.alter("ALTER n TYPE VARCHAR")
    assert table.rows() == [{"n": "1"}]

    project.configure()
    assert (
        "no longer has"
        in project.run("query", "-s", "ALTER TABLE p RENAME n TO m", status=1).stderr
    )


def test_a_sink_of_files_says_that_it_cannot_follow(project):
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["p"]["data_sink"] = "f"
    config["data_sinks"] = {"f": {"File": {"output_dir": "out"}}}
    project.config_file.write_text(json.dumps(config))
    project.write("a.json", lines({"n": 1, "v": 1}))
    project.sync()
    refusal = project.run("query", "-s", "ALTER TABLE p.t DROP v", status=1).stderr
    assert "cannot change the rows of t" in refusal
    assert "interrupted" not in project.sync()["stderr"]
    assert "v" in project.run("schema").stdout.split()


def test_a_reader_outlives_the_swap_and_the_next_recovery(wal_table):
    for part in range(3):
        wal_table.load(*({"n": n} for n in range(part * 5000, (part + 1) * 5000)))
    old = wal_table.project.segments()
    with wal_table.session.reader("FROM p.t") as reader:
        wal_table.alter("ALTER n TYPE VARCHAR")
        wal_table.project.sync()
        assert set(old) < set(wal_table.project.segments())
        assert sorted(reader.read_all()["n"].to_pylist()) == list(range(15000))
    del reader
    wal_table.project.sync()
    assert set(old).isdisjoint(wal_table.project.segments())


def test_kill_9_and_concurrent_queries_see_all_of_a_statement_or_none(table):
    table.load(*({"n": n, "v": n} for n in range(2000)))
    finished = threading.Event()

    def read_throughout():
        while not finished.wait(0.02):
            wrong = "SELECT count(*), count(*) FILTER (v::BIGINT IS DISTINCT FROM n) FROM p.t"
            assert list(table.session.query(wrong).to_pylist()[0].values()) == [2000, 0]

    there_and_back = "ALTER TABLE p.t ALTER v TYPE VARCHAR; ALTER TABLE p.t ALTER v TYPE BIGINT;"
    rng = random.Random(20261225)
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read_throughout)
        try:
            for _ in range(5):
                files = table.files_on_disk()
                with table.project.start("query", "-s", there_and_back * 50) as process:
                    while process.poll() is None and table.files_on_disk() == files:
                        time.sleep(0.005)
                    time.sleep(rng.uniform(0, 0.2))
                    process.kill()
                table.project.sync()
        finally:
            finished.set()
        reader.result()
    assert [int(value) for value in table.column("v")] == list(range(2000))

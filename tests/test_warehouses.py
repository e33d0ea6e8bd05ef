"""The routine that Postgres and Snowflake share, on both."""

import random
import shutil
import sqlite3
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from project import lines, numbered
from warehouses import MERGE, forgotten, point_at


class Warehouse:
    def __init__(self, project, plugin, server):
        self.project, self.plugin, self.block, self.sql = project, plugin, server.block, server.sql
        self.files = 0
        self.configure()

    def configure(self, **pipeline):
        point_at(self.project, self.plugin, self.block, **pipeline)

    def load(self, *records, status=0):
        self.files += 1
        self.project.write(f"{self.files:03}.json", lines(*records))
        return self.project.sync(status)

    def alter(self, action, status=0):
        return self.project.run("query", "--sql", f"ALTER TABLE p.t {action}", status=status).stderr

    def columns(self):
        names = self.sql(
            "SELECT lower(column_name) FROM information_schema.columns "
            "WHERE lower(table_name) = 't' AND table_schema = current_schema()"
        )
        return {name for (name,) in names}


@pytest.fixture(params=["Postgres", "Snowflake"])
def warehouse(request, project):
    return Warehouse(project, request.param, request.getfixturevalue(request.param.lower()))


def test_columns_are_added_and_widened(warehouse):
    warehouse.load({"id": 1, "kg": 2, "big": 1})
    warehouse.load({"id": 2, "kg": 2.5, "big": 2**70, "note": "new"})
    rows = warehouse.sql("SELECT kg, big, note FROM t ORDER BY id")
    assert rows == [[2.0, 1, None], [2.5, 2**70, "new"]]
    assert warehouse.columns() == {"id", "kg", "big", "note"}


def test_a_decimal_gains_places(project, warehouse):
    for scale, fare in ((2, "998.73"), (3, "0.125")):
        fares = pa.array([Decimal(fare)], pa.decimal128(10, scale))
        pyarrow.parquet.write_table(pa.table({"fare": fares}), project.root / f"in/{scale}.parquet")
        project.sync()
    assert warehouse.sql("SELECT * FROM t ORDER BY fare") == [
        [Decimal("0.125")],
        [Decimal("998.73")],
    ]


def test_a_delivery_that_the_journal_missed_is_not_repeated(project, warehouse):
    project.configure()
    warehouse.load({"n": 1})
    warehouse.configure()
    with forgotten(project):
        project.sync()
    assert warehouse.load({"n": 2})["delivered"] == 2
    assert warehouse.sql("SELECT n FROM t ORDER BY n") == [[1], [2]]


def test_a_stale_writer_and_a_stranger_are_refused(project, warehouse):
    warehouse.load({"n": 1})
    with forgotten(project):
        warehouse.load({"n": 2})
        warehouse.load({"n": 3})
    assert "but the journal ends at" in project.sync(status=1)["stderr"]
    shutil.rmtree(project.state)
    assert "filled by another pipeline" in project.sync(status=1)["stderr"]
    assert "filled by another pipeline" in project.run("doctor", status=1).stdout
    assert warehouse.sql("SELECT count(*) FROM t") == [[3]]
    warehouse.sql("DROP TABLE t")
    assert project.sync()["delivered"] == 3


def mark_mutations(project):
    """Has the column `op` say which rows delete, as a source of changes would."""
    with sqlite3.connect(project.state / "journal.db") as journal:
        for rowid, text in journal.execute("SELECT rowid, json FROM schemas").fetchall():
            marked = text.replace('"name":"op"', '"name":"op","merge":"mutation"')
            journal.execute("UPDATE schemas SET json = ? WHERE rowid = ?", (marked, rowid))
    journal.close()


@pytest.mark.parametrize("deletes", [False, True])
def test_a_merge_is_the_same_as_applying_rows_one_by_one(project, warehouse, deletes):
    pipeline = {**MERGE, "primary_key": ["id", "spot.zone"], "version_field": "v"}
    rng, expected = random.Random(7), {}
    for batch in range(3):
        records = []
        for n in range(batch * 150, batch * 150 + 150):
            key, v = (rng.randrange(20), rng.choice(["a", "b", None])), rng.choice([None, 1, 2, 3])
            op = rng.choice(["update", "update", None, "delete"])
            records.append({"id": key[0], "spot": {"zone": key[1]}, "v": v, "n": n, "op": op})
            if deletes and op == "delete":
                expected.pop(key, None)
            elif (v or 0) >= expected.get(key, (0,))[0]:
                expected[key] = (v or 0, n)
        project.configure(**pipeline)
        warehouse.load(*records)
        warehouse.configure(**pipeline)
        if deletes:
            mark_mutations(project)
        project.sync()
        assert warehouse.sql("SELECT n FROM t ORDER BY n") == sorted(
            [n] for _, n in expected.values()
        )
    assert ("op" in warehouse.columns()) != deletes


def test_float_keys_match_as_values(warehouse):
    warehouse.configure(**MERGE)
    warehouse.load({"id": float("nan"), "n": 1}, {"id": 0.0, "n": 2}, {"id": 0.5, "n": 3})
    warehouse.load({"id": float("nan"), "n": 4}, {"id": -0.0, "n": 5})
    assert warehouse.sql("SELECT n FROM t ORDER BY n") == [[3], [4], [5]]


def test_partitions_are_replaced_by_value_and_by_day(warehouse):
    layout = {
        "batch_partition_fields": "city",
        "batch_time_fields": "spot",
        "batch_time_unit": "day",
    }
    warehouse.configure(write_policy="replace_partition", transform=layout)
    warehouse.load(
        {"n": 1, "city": "Oslo", "spot": "2031-03-04T00:00:00Z"},
        {"n": 2, "city": "Oslo", "spot": "2031-03-05T00:00:00Z"},
        {"n": 3, "city": None, "spot": "2031-03-04T01:00:00Z"},
        {"n": 4, "city": "Rome", "spot": "2031-03-04T01:00:00Z"},
    )
    warehouse.load(
        {"n": 5, "city": "Oslo", "spot": "2031-03-04T23:59:59Z"},
        {"n": 6, "city": None, "spot": "2031-03-04T12:00:00Z"},
    )
    assert warehouse.sql("SELECT n FROM t ORDER BY n") == [[2], [4], [5], [6]]


def test_a_full_refresh_takes_new_types_and_keeps_views_and_foreign_columns(project, warehouse):
    warehouse.load({"id": 1, "code": 7, "gone": True})
    warehouse.sql("ALTER TABLE t ADD COLUMN mine TEXT")
    warehouse.sql("CREATE VIEW v AS SELECT id FROM t")
    project.write("001.json", lines({"id": 2, "code": "x7", "fresh": 1}))
    project.run("sync", "--once", "--full-refresh", "--force")
    assert warehouse.columns() == {"id", "code", "fresh", "mine"}
    assert warehouse.sql("SELECT id, code, fresh FROM t") == [[2, "x7", 1]]
    assert warehouse.sql("SELECT id FROM v") == [[2]]


def test_a_table_that_was_there_is_used_if_its_types_agree(project, warehouse):
    warehouse.sql("CREATE TABLE t (n DATE, note VARCHAR(9))")
    project.write("a.json", numbered(3))
    failed = project.sync(status=1)
    assert failed["pending"] == 3
    assert "but its values are" in failed["stderr"]
    warehouse.sql("ALTER TABLE t RENAME COLUMN n TO day")
    warehouse.load({"n": 3, "note": "short"})
    assert warehouse.sql("SELECT count(n), max(note) FROM t") == [[4, "short"]]


def test_an_empty_list_stays_one_when_its_elements_get_a_type(warehouse):
    warehouse.load({"id": 1, "sizes": [], "parts": []})
    warehouse.load({"id": 2, "sizes": [7], "parts": [{"k": 1}]})
    assert warehouse.sql("SELECT count(sizes), count(parts) FROM t") == [[2, 2]]
    if warehouse.plugin == "Postgres":
        rows = warehouse.sql("SELECT sizes, parts FROM t ORDER BY id")
        assert rows == [[[], []], [[7], [{"k": 1}]]]


def test_alter_table_renames_drops_merges_and_converts(warehouse):
    warehouse.configure(columns={"day": "string"})
    warehouse.load({"id": 1, "a": 1, "junk": 1, "qty": 5, "fare": 0.1, "day": "2031-03-04"})
    warehouse.load({"id": 2, "a": 2, "qty": "many"})
    warehouse.configure()
    warehouse.alter("RENAME COLUMN a TO b")
    warehouse.alter("DROP COLUMN junk")
    warehouse.alter("MERGE COLUMN qty INTO qty_string")
    warehouse.alter("ALTER COLUMN fare TYPE DECIMAL(9,2)")
    warehouse.alter("ALTER COLUMN day TYPE DATE")
    assert warehouse.columns() == {"id", "b", "qty_string", "fare", "day"}
    warehouse.load({"id": 3, "a": 3, "junk": 1, "fare": 2.5, "day": "2031-03-05"})
    assert warehouse.sql("SELECT b, qty_string, fare, day FROM t ORDER BY id") == [
        [1, "5", Decimal("0.10"), date(2031, 3, 4)],
        [2, "many", None, None],
        [3, None, Decimal("2.50"), date(2031, 3, 5)],
    ]
    warehouse.alter("ALTER COLUMN fare TYPE VARCHAR")
    warehouse.alter("ALTER COLUMN day TYPE VARCHAR")
    assert warehouse.sql("SELECT fare, day FROM t WHERE id = 1") == [["0.10", "2031-03-04"]]


def test_alter_table_refuses_to_round_or_to_reach_into_json(warehouse):
    warehouse.load({"fare": 1.255, "spot": {"zone": "a"}})
    assert "1.255" in warehouse.alter("ALTER COLUMN fare TYPE DECIMAL(9,2)", status=1)
    assert "as JSON" in warehouse.alter("RENAME COLUMN spot.zone TO area", status=1)
    warehouse.load({"fare": 2.125, "spot": {"zone": "b"}})
    assert warehouse.columns() == {"fare", "spot"}
    assert warehouse.sql("SELECT fare FROM t ORDER BY 1") == [[1.255], [2.125]]

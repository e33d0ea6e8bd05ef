"""What each write policy leaves in the lake, as pyiceberg reads it."""

import datetime
import math
import random
import shutil
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from pyiceberg.types import LongType

from project import lines

MERGE = {"write_policy": "merge_by_key", "primary_key": ["id"]}
MIRROR = {"write_policy": "replace_table"}
BY_DAY = {"transform": {"batch_partition_fields": "day"}}
TINY = {"memory_limit": "1MB"}


def load(project, *records):
    """Syncs a new file of records, or of one Arrow table."""
    name = f"{len(list((project.root / 'in').iterdir())):03}"
    if records and isinstance(records[0], pyarrow.Table):
        pyarrow.parquet.write_table(records[0], project.root / "in" / f"{name}.parquet")
    else:
        project.write(f"{name}.json", lines(*records))
    project.session().sync(once=True)


def reload(project, *records):
    """Makes these records the whole source, and loads it with a full refresh."""
    shutil.rmtree(project.root / "in")
    project.write("all.json", lines(*records))
    project.run("sync", "--full-refresh", "--force")


def rows(project):
    return sorted(project.iceberg().scan().to_arrow().to_pylist(), key=lambda row: row["n"])


def numbers(project):
    return [row["n"] for row in rows(project)]


def tasks(project):
    return sorted(project.iceberg().scan().plan_files(), key=lambda task: task.file.file_path)


def local(task):
    return Path(task.file.file_path.removeprefix("file://"))


def type_of(project, column):
    return str(project.iceberg().schema().find_type(column))


@pytest.mark.parametrize(
    ("seed", "settings"),
    [(1, {}), (2, BY_DAY), (3, {"skippr": TINY}), (4, {"skippr": TINY, **BY_DAY})],
)
def test_merges_agree_with_a_model(project, seed, settings):
    rng = random.Random(seed)
    key = {"write_policy": "merge_by_key", "primary_key": ["at.shop", "id"], "version_field": "rev"}
    project.configure(lake=True, **key, **settings)
    model, count = {}, 0
    for size in (40, 3000, 1, 400):
        records = [
            {
                "n": (count := count + 1),
                "id": rng.randrange(1500),
                "at": {"shop": rng.choice([None, "", "a", "a prefix longer than a bound"]), "x": 1},
                "rev": rng.choice([None, -1, 0, 7]),
                "day": rng.choice(["mon", "tue", None]),
            }
            for _ in range(size)
        ]
        for record in records:
            identity = (record["at"]["shop"], record["id"])
            contenders = [record, model.get(identity, record)]
            model[identity] = max(contenders, key=lambda r: (r["rev"] is not None, r["rev"] or 0))
        load(project, *records)
        assert rows(project) == sorted(model.values(), key=lambda row: row["n"])


def moments(zone=None):
    return [datetime.datetime(year, 1, 1, tzinfo=zone) for year in (1960, 1970, 2031)]


KEYS = {
    "int": pyarrow.array([-5, 0, 2**31 - 1], pyarrow.int32()),
    "long": pyarrow.array([-(2**63), 2**53 + 1, 2**53]),
    "float": pyarrow.array([-0.5, math.inf, math.nan], pyarrow.float32()),
    "double": pyarrow.array([math.nan, 0.1, -math.inf]),
    "decimal": pyarrow.array([Decimal("-1.28"), Decimal("1.28"), Decimal(0)]),
    "wide decimal": pyarrow.array([Decimal(-(10**30)), Decimal(10**30), Decimal(1)]),
    "date": pyarrow.array([moment.date() for moment in moments()]),
    "time": pyarrow.array([datetime.time(hour) for hour in (0, 12, 23)]),
    "timestamp": pyarrow.array(moments()),
    "timestamptz": pyarrow.array(moments(datetime.timezone.utc)),
    "string": pyarrow.array(["", "ö" * 20 + "\0", "ö" * 20]),
    "binary": pyarrow.array([b"\0", b"\xff" * 20, b"\0\0"]),
    "boolean": pyarrow.array([False, True]),
}


def test_keys_of_every_type_find_their_own_rows(project):
    project.configure(lake=True, source={"namespace": None}, **MERGE)
    for turn in range(4):
        for kind, keys in KEYS.items():
            chosen = keys if turn == 0 else keys[turn - 1 : turn]
            if len(chosen) > 0:
                table = pyarrow.table({"id": chosen, "n": [turn] * len(chosen)})
                pyarrow.parquet.write_table(table, project.write(f"{kind}/{turn}.parquet", ""))
        project.session().sync(once=True)
    for kind, keys in KEYS.items():
        table = project.iceberg(kind.replace(" ", "_")).scan().to_arrow().sort_by("n")
        assert table["n"].to_pylist() == list(range(1, len(keys) + 1)), kind
        assert str(table["id"].to_pylist()) == str(keys.to_pylist())


def test_the_two_zeros_are_one_key(project):
    project.configure(lake=True, **MERGE)
    load(project, pyarrow.table({"id": [0.0, 1.0], "n": [1, 2]}))
    load(project, pyarrow.table({"id": [-0.0], "n": [3]}))
    assert numbers(project) == [2, 3]


@pytest.mark.parametrize(
    ("narrow", "wide", "values"),
    [
        (pyarrow.int32(), pyarrow.int64(), [-1, 2]),
        (pyarrow.float32(), pyarrow.float64(), [-1.5, 2.5]),
        (pyarrow.decimal128(4, 1), pyarrow.decimal128(30, 1), [Decimal("-1.5"), Decimal("2.5")]),
    ],
    ids=str,
)
def test_a_key_matches_rows_from_before_its_column_was_promoted(project, narrow, wide, values):
    from pyiceberg.io.pyarrow import pyarrow_to_schema

    project.configure(lake=True, **MERGE)
    load(project, pyarrow.table({"id": pyarrow.array(values, narrow), "n": [1, 2]}))
    field = pyarrow.field("id", wide, metadata={"PARQUET:field_id": "1"})
    with project.iceberg().update_schema() as update:
        update.update_column("id", pyarrow_to_schema(pyarrow.schema([field])).find_type("id"))
    load(project, pyarrow.table({"id": pyarrow.array(values[:1], narrow), "n": [3]}))
    assert numbers(project) == [2, 3]


def test_a_key_part_and_a_version_may_first_appear_late(project):
    key = {"primary_key": ["id", "sub"], "version_field": "rev", "may_be_absent": ["sub", "rev"]}
    project.configure(lake=True, **{**MERGE, **key})
    load(project, {"id": 1, "n": 1}, {"id": 2, "n": 2})
    load(project, {"id": 1, "rev": -5, "n": 3}, {"id": 2, "sub": "x", "n": 4})
    load(project, {"id": 1, "n": 5})
    assert numbers(project) == [2, 3, 4]


def test_a_first_load_without_duplicates_is_linked_and_a_merge_rewrites_nothing(project):
    project.configure(**MERGE)
    load(project, *({"id": n, "n": n} for n in range(3)))
    inode = project.segments()[0].stat().st_ino
    project.configure(lake=True, **MERGE)
    project.sync()
    load(project, {"id": 1, "n": 7})
    load(project, {"id": 2, "n": 8})
    first = tasks(project)[0]
    assert local(first).stat().st_ino == inode
    assert [deletes.record_count for deletes in first.delete_files] == [2]
    assert numbers(project) == [0, 7, 8]


def test_a_merge_reads_only_keys_and_only_where_they_could_be(project):
    project.configure(lake=True, **MERGE)
    load(project, {"id": 50, "n": 50}, {"id": 60, "n": 60})
    (between,) = tasks(project)
    with project.iceberg().transaction() as change:
        change.set_properties({"write.parquet.row-group-limit": "10"})
    project.iceberg().append(pyarrow.table({"id": range(100, 140), "n": range(100, 140)}))
    (theirs,) = (local(task) for task in tasks(project) if local(task) != local(between))

    originals = {path: path.read_bytes() for path in (local(between), theirs)}
    footer, spoiled = pyarrow.parquet.read_metadata(theirs), bytearray(originals[theirs])
    for group, column in [(0, 0), (0, 1), (1, 1), (2, 0), (2, 1), (3, 1)]:
        chunk = footer.row_group(group).column(column)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        spoiled[start : start + chunk.total_compressed_size] = bytes(chunk.total_compressed_size)
    theirs.write_bytes(spoiled)
    local(between).write_bytes(b"not to be opened")
    load(project, *({"id": key, "n": -key} for key in (1, 110, 139)))

    for path, content in originals.items():
        path.write_bytes(content)
    assert numbers(project) == [-139, -110, -1, 50, 60, *range(100, 110), *range(111, 139)]


def test_a_merge_follows_another_engines_overwrite_and_settles_its_duplicates(project):
    project.configure(lake=True, **MERGE)
    load(project, *({"id": n, "n": n} for n in range(4)))
    load(project, {"id": 0, "n": 4})
    table = project.iceberg()
    table.overwrite(table.scan().to_arrow())
    table.append(pyarrow.table({"id": [1, 9], "n": [5, 6]}))
    load(project, {"id": 1, "n": 7})
    assert numbers(project) == [2, 3, 4, 6, 7]


def test_a_rewrite_for_a_wider_column_leaves_out_deleted_and_displaced_rows(project):
    project.configure(lake=True, **MERGE)
    load(project, *({"id": n, "n": n} for n in range(3)))
    load(project, {"id": 0, "n": 3})
    load(project, {"id": 1, "n": 4.5})
    assert rows(project) == [{"id": 2, "n": 2.0}, {"id": 0, "n": 3.0}, {"id": 1, "n": 4.5}]
    assert not any(task.delete_files for task in tasks(project))


def test_partitions_are_replaced_as_a_model_says_whatever_the_older_files_layout(project):
    rng = random.Random(1)
    layouts = [(), ("shop",), ("shop", "day"), ("month",), ("hour",), ("shop", "year"), ("shop",)]
    digits = {"year": 4, "month": 7, "day": 10, "hour": 13}
    model, count = [], 0
    for layout in layouts:
        transform = {"batch_partition_fields": "shop"} if "shop" in layout else {}
        if unit := next((part for part in layout if part in digits), None):
            transform |= {"batch_time_fields": "at", "batch_time_unit": unit}
        policy = "replace_partition" if layout else "append"
        project.configure(lake=True, write_policy=policy, transform=transform)
        records = [
            {
                "n": (count := count + 1),
                "shop": rng.choice(
                    [None, *(f"a prefix longer than a bound {n}" for n in range(9))]
                ),
                "at": f"{rng.choice([1969, 2031])}-{rng.randint(1, 12):02}-01T0{rng.randint(0, 1)}:30:00Z",  # noqa: E501
            }
            for _ in range(3 if layout else 300)
        ]

        def partition(record, layout=layout):
            return [record["at"][: digits[p]] if p in digits else record[p] for p in layout]

        replaced = [partition(record) for record in records]
        model = [record for record in model if partition(record) not in replaced] + records
        load(project, *records)
        assert numbers(project) == [record["n"] for record in model]


def test_a_partition_is_replaced_by_whole_files_without_opening_the_others(project):
    project.configure(lake=True, write_policy="replace_partition", **BY_DAY)
    kept, replaced = (f"a prefix longer than a bound {n}" for n in range(2))
    load(project, {"day": kept, "n": 1}, {"day": replaced, "n": 2}, {"day": replaced, "n": 3})
    path = local(tasks(project)[0])
    hidden = path.rename(project.root / "hidden")
    load(project, {"day": replaced, "n": 4})
    hidden.rename(path)
    assert numbers(project) == [1, 4]
    assert [len(task.delete_files) for task in tasks(project)] == [0, 0]


def test_a_mirror_changes_in_one_snapshot_and_keeps_another_engines_column(project):
    project.configure(lake=True, **MIRROR)
    load(project, {"n": 1})
    with project.iceberg().update_schema() as update:
        update.add_column("theirs", LongType())
    project.write("000.json", lines({"n": 2.5}))
    project.sync()
    table = project.iceberg()
    assert rows(project) == [{"n": 2.5, "theirs": None}]
    first, _ = table.snapshots()
    assert table.scan(snapshot_id=first.snapshot_id).to_arrow().to_pylist() == [{"n": 1}]


def test_a_full_refresh_gives_every_column_a_fresh_type_and_drops_the_deletes(project):
    project.configure(lake=True, **MERGE)
    old = {"n": "x", "o": {"a": 1, "gone": 1}, "xs": [1], "flat": {"a": 1}, "gone": 1}
    load(project, {"id": 1, **old}, {"id": 2, **old})
    load(project, {"id": 1, **old})
    new = {"id": "k", "n": 2, "o": {"a": "x"}, "xs": [{"a": True}], "flat": 1}
    reload(project, {**new, "n": 1}, new)
    assert rows(project) == [new]
    assert project.iceberg().current_snapshot().summary["total-delete-files"] == "0"
    load(project, {**new, "n": 3})
    assert numbers(project) == [3]


@pytest.mark.parametrize(
    ("fresh", "partitions", "snapshots"),
    [({"day": "tue"}, ["day"], 2), ({"day": 2}, ["day"], 1), ({}, [], 1)],
    ids=["same", "retyped", "gone"],
)
def test_a_full_refresh_copes_with_a_former_partition_column(project, fresh, partitions, snapshots):
    layout = {"batch_partition_fields": "day", "batch_order_fields": "day"}
    project.configure(lake=True, transform=layout, may_be_absent=["day"])
    load(project, {"day": "mon", "n": 1})
    reload(project, {**fresh, "n": 2})
    table = project.iceberg()
    assert [field.name for field in table.spec().fields] == partitions
    assert len(table.snapshots()) == snapshots
    load(project, {**fresh, "n": 3})
    assert rows(project) == [{**fresh, "n": 2}, {**fresh, "n": 3}]


@pytest.mark.parametrize("lost", ["state", "table"])
def test_a_full_refresh_mends_a_table_that_does_not_meet_the_wal(project, lost):
    project.configure(lake=True)
    load(project, {"a": "x", "n": 1, "b": True})
    if lost == "state":
        shutil.rmtree(project.state)
    else:
        project.catalog().drop_table("default.t")
    reload(project, {"n": 2, "b": "y", "c": 3})
    load(project, {"n": 4})
    assert rows(project) == [{"n": 2, "b": "y", "c": 3}, {"n": 4, "b": None, "c": None}]


def test_a_mirror_takes_over_another_engines_table_and_its_layout(project):
    project.warehouse.mkdir()
    project.catalog().create_namespace("default")
    theirs = pyarrow.table({"n": ["one"], "day": ["mon"]})
    table = project.catalog().create_table("default.t", theirs.schema)
    with table.update_spec() as spec:
        spec.add_identity("n").add_identity("day")
    table.append(theirs)
    project.configure(lake=True, **MIRROR)
    load(project, {"n": 2, "day": "tue"})
    assert rows(project) == [{"n": 2, "day": "tue"}]
    assert type_of(project, "n") == "long"
    assert [field.name for field in project.iceberg().spec().fields] == ["day"]

"""What lands in Iceberg, as pyiceberg sees it."""

import datetime
import random
import shutil
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow
import pytest
from pyiceberg.types import LongType, StringType

from project import lines, numbered

COUNT = "select count(*), count(distinct n) from p.t"


def by(key, table):
    return sorted(table.to_pylist(), key=lambda row: row[key])


def data_files(table, **scan):
    return [
        Path(task.file.file_path.removeprefix("file://"))
        for task in table.scan(**scan).plan_files()
    ]


def record(n):
    moment = datetime.datetime(2031, 1, 1) + datetime.timedelta(hours=n - 150)
    return {
        "n": n - 150,
        "x": (n - 150) / 4,
        "big": 10**20 + n,
        "text": f"a prefix longer than a bound ö {n:03}",
        "word": ("\U0010ffff" if n >= 300 else "w") + f"{n:03}",
        "flag": n >= 200,
        "day": moment.date().isoformat(),
        "wall": moment.isoformat(),
        "at": moment.isoformat() + "+00:00",
        "place": {"code": n, "tags": ["a", None]},
        **({"late": n} if n >= 200 else {}),
    }


@pytest.fixture
def four_files(project):
    project.configure(lake=True)
    for part in range(4):
        project.write(f"{part}.json", lines(*map(record, range(part * 100, part * 100 + 100))))
        project.session().sync(once=True)
    return project


def test_pyiceberg_reads_the_rows_of_df_with_and_without_filters(four_files):
    session, table = four_files.session(), four_files.iceberg()
    assert by("n", table.scan().to_arrow()) == by("n", session.df())
    assert session.df().num_rows == 400

    for condition, files in {
        "n < -50": 1,
        "n = -50": 1,
        "n >= 49": 3,
        "x > 37.25": 1,
        "x <= -12.5": 2,
        "big = '100000000000000000399'": 1,
        "text = 'a prefix longer than a bound ö 399'": 4,
        "word >= 'w200'": 2,
        "word < 'w100'": 1,
        "flag = true": 2,
        "day < '2030-12-28'": 1,
        "wall >= '2031-01-07T06:00:00'": 1,
        "place.code > 299": 1,
        "late >= 300": 3,
        "late is null": 2,
    }.items():
        expected = by("n", session.query(f"from p.t where {condition}"))
        assert expected, condition
        assert by("n", table.scan(row_filter=condition).to_arrow()) == expected, condition
        assert len(data_files(table, row_filter=condition)) == files, condition


def test_manifests_are_plain_avro_and_the_marker_is_stored_twice(four_files):
    table = four_files.iceberg()
    snapshot = table.current_snapshot()
    with Path(snapshot.manifest_list.removeprefix("file://")).open("rb") as file:
        assert sum(entry["added_rows_count"] for entry in fastavro.reader(file)) == 400
    assert table.properties["skippr.commit"] == snapshot.summary["skippr.commit"] == "4"
    hint = (four_files.warehouse / "default/t/metadata/version-hint.text").read_text()
    assert table.metadata_location.endswith(f"/{hint}.metadata.json")


def test_a_second_sync_adds_nothing(four_files):
    before = four_files.iceberg().metadata_location
    assert four_files.sync()["read"] == 0
    assert four_files.iceberg().metadata_location == before


def test_a_sink_added_later_gets_everything_once_and_the_wal_is_reclaimed(project):
    for part in range(3):
        project.write(f"{part}.json", numbered(part * 10 + 10, part * 10))
        project.sync()
    assert len(project.segments()) == 3

    project.configure(lake=True)
    assert project.query(COUNT) == [[30, 30]]
    assert project.sync()["delivered"] == 30
    assert project.sync()["delivered"] == 0
    assert project.segments() == []
    assert project.iceberg().scan().to_arrow()["n"].to_pylist() == list(range(30))
    assert len(data_files(project.iceberg())) == 1, "small segments are joined"


def test_a_segment_with_the_tables_ids_is_linked_rather_than_encoded_again(project):
    project.write("a.json", numbered(10))
    project.sync()
    inode = project.segments()[0].stat().st_ino
    project.configure(lake=True)
    project.sync()
    assert [path.stat().st_ino for path in data_files(project.iceberg())] == [inode]


def test_values_keep_their_columns_when_another_engine_takes_the_next_id(project):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1}))
    project.sync()
    with project.iceberg().update_schema() as update:
        update.add_column("theirs", LongType())
    project.iceberg().append(pyarrow.table({"n": [2], "theirs": [20]}))
    project.write("b.json", lines({"n": 3, "ours": 30}))
    project.sync()

    assert by("n", project.iceberg().scan().to_arrow()) == [
        {"n": 1, "ours": None, "theirs": None},
        {"n": 2, "ours": None, "theirs": 20},
        {"n": 3, "ours": 30, "theirs": None},
    ]
    assert project.query("from p.t order by n") == [[1, None], [2, None], [3, 30]]


def test_a_table_made_by_another_engine_is_joined_by_name(project):
    project.warehouse.mkdir()
    project.catalog().create_namespace("default")
    columns = pyarrow.schema({"b": pyarrow.int64(), "a": pyarrow.int64()})
    project.catalog().create_table("default.t", columns)
    project.configure(lake=True)
    project.write("a.json", lines({"a": 1, "b": 2}))
    project.sync()
    assert project.iceberg().scan().to_arrow().to_pylist() == [{"a": 1, "b": 2}]

    with project.iceberg().update_schema() as update:
        update.add_column("c", StringType())
    project.write("b.json", lines({"c": 3}))
    assert "its column c is string" in project.sync(status=1)["stderr"]
    assert project.query("select max(c) from p.t") == [[3]]


@pytest.mark.parametrize(("value", "wide"), [(0.5, 0.5), (10**30, Decimal(10**30))])
def test_a_widened_column_is_rewritten_under_a_new_id_in_one_commit(project, value, wide):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1, "v": 7, "vs": [[8]], "o": {"v": 9}}))
    project.sync()
    old_id = project.iceberg().schema().find_field("v").field_id
    project.write("b.json", lines({"n": 2, "v": value, "vs": [[value]], "o": {"v": value}}))
    project.sync()

    table = project.iceberg()
    assert table.schema().find_field("v").field_id != old_id
    assert len(table.snapshots()) == 2
    assert by("n", table.scan().to_arrow()) == by("n", project.session().df())
    assert by("n", table.scan().to_arrow()) == [
        {"n": 1, "v": 7, "vs": [[8]], "o": {"v": 9}},
        {"n": 2, "v": wide, "vs": [[wide]], "o": {"v": wide}},
    ]


def test_a_table_too_large_to_rewrite_waits_for_a_higher_limit(project):
    project.configure(lake=True, max_rewrite_bytes=10)
    project.write("a.json", lines({"v": 1}))
    project.sync()
    project.write("b.json", lines({"v": 0.5}))
    assert "Raise max_rewrite_bytes" in project.sync(status=1)["stderr"]
    assert project.query("from p.t") == [[1]]
    project.configure(lake=True)
    project.sync()
    assert project.query("from p.t order by v") == [[0.5], [1]]


def test_rows_wait_in_the_wal_while_the_sink_is_down_and_sql_sees_both(project):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1}))
    project.sync()
    data = project.warehouse / "default/t/metadata"
    project.write("b.json", lines({"n": 2.5, "more": True}))
    (data.parent / "data").rename(project.root / "away")
    (data.parent / "data").write_text("in the way")
    failed = project.sync(status=1)
    assert failed["pending"] == 1
    assert "kept in the WAL" in failed["stderr"]

    (data.parent / "data").unlink()
    (project.root / "away").rename(data.parent / "data")
    assert project.query("from p.t order by n") == [[1.0, None], [2.5, True]]
    assert project.sync()["delivered"] == 1
    assert project.query("from p.t order by n") == [[1.0, None], [2.5, True]]


def test_a_lost_state_folder_does_not_double_the_table(four_files):
    shutil.rmtree(four_files.state)
    assert "state folder that is gone" in four_files.sync(status=1)["stderr"]
    assert four_files.iceberg().scan().to_arrow().num_rows == 400


@pytest.mark.parametrize("mishap", ["drop", "rollback"])
def test_a_table_that_lost_delivered_rows_is_noticed(four_files, mishap):
    table = four_files.iceberg()
    if mishap == "drop":
        four_files.catalog().drop_table("default.t")
    else:
        table.manage_snapshots().rollback_to_snapshot(table.snapshots()[1].snapshot_id).commit()
    four_files.write("new.json", lines(record(500)))
    assert "lacks rows that were delivered" in four_files.sync(status=1)["stderr"]
    assert "lacks rows" in four_files.run("df", status=1).stderr


def test_paths_are_never_globs_sql_or_partitions(tmp_path):
    from project import Project

    project = Project(tmp_path / "it's [a]*? n=7 %41")
    Project(tmp_path / "it's a  n=7 %41")
    project.write("a.json", numbered(2))
    project.sync()
    assert project.query("from p.t order by n") == [[0], [1]]
    project.configure(lake=True)
    project.sync()
    assert project.query("from p.t order by n") == [[0], [1]]
    assert (project.warehouse / "catalog.db").exists()


def test_a_reader_keeps_the_segments_that_it_has_yet_to_read(project):
    rng = random.Random(1)
    for part in range(3):
        project.write(f"{part}.json", lines(*({"n": rng.random()} for _ in range(30_000))))
        project.sync()
    reader = project.session().reader("from p.t")
    project.configure(lake=True)
    assert project.sync()["delivered"] == 90_000
    assert len(project.segments()) == 3
    assert reader.read_all().num_rows == 90_000
    project.sync()
    assert project.segments() == []

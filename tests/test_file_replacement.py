"""`on_file_change: replace` and `on_file_delete: remove`, and what a full refresh may drop."""

import re
import shlex

import pytest

import sinks
import skippr
from project import lines, numbered
from workers import sync_on_workers

FOLLOW = {"on_file_change": "replace", "on_file_delete": "remove"}
MERGE = {"write_policy": "merge_by_key", "primary_key": "id"}


def numbers(project, table="t"):
    return [n for (n,) in project.query(f"SELECT n FROM p.{table} ORDER BY n")]


def changes(report):
    return [report[key] for key in ("added", "replaced", "removed")]


def delete(project, name):
    (project.root / "in" / name).unlink()


def follow_hint(project, message):
    command = re.search(r"`skipprd ([^`]+)`", message)[1]
    project.run(*shlex.split(command))


@pytest.mark.parametrize("adapter", [sinks.NoSink, sinks.Lake, sinks.Postgres, sinks.Snowflake])
def test_a_file_is_swapped_and_removed_in_every_sink(project, request, adapter):
    sink = adapter(project, request)
    sink.configure(source=FOLLOW)
    for name, first in (("a", 0), ("b", 10), ("c", 20)):
        project.write(name, numbered(first + 3, first))
    assert changes(sink.sync()) == [9, 0, 0]
    project.write("a", numbered(6, 1))
    project.write("b", numbered(12, 11))
    assert changes(sink.sync()) == [2, 4, 2]
    delete(project, "c")
    assert "3 removed" in project.run("sync", "--once").stderr
    project.write("b", "")
    assert changes(sink.sync()) == [0, 0, 1]
    project.write("c", numbered(23, 20))
    sink.sync()

    found = [next(value for key, value in row.items() if key.lower() == "n") for row in sink.rows()]
    assert sorted(found) == [1, 2, 3, 4, 5, 20, 21, 22]
    assert project.session().query("SHOW PIPELINE p")["rows"].to_pylist() == [8]
    project.run("verify")


def test_a_query_applies_swaps_that_the_lake_has_not_had(project):
    project.configure(lake=True, source=FOLLOW)
    project.write("a", numbered(2))
    project.write("b", numbered(12, 10))
    project.sync()
    data = project.warehouse / "default/t/data"
    for text in (numbered(5, 3), numbered(7, 6)):
        project.write("a", text)
        with sinks.blocked(data):
            project.sync(status=1)
    assert numbers(project) == [6, 10, 11]
    project.sync()
    assert sorted(project.iceberg().scan().to_arrow()["n"].to_pylist()) == [6, 10, 11]


def test_a_swap_finds_rows_that_upkeep_has_joined_and_opens_no_other_data_file(project):
    project.configure(lake=True, source=FOLLOW)
    session = project.session()
    for n in range(40):
        project.write(f"{n:02}", numbered(n + 1, n))
        session.sync(once=True)
    files = [task.file for task in project.iceberg().scan().plan_files()]
    assert len(files) < 20
    column = project.iceberg().schema().find_field("_file_id").field_id
    first = min(files, key=lambda file: int.from_bytes(file.lower_bounds[column], "little"))
    assert first.record_count > 1

    others = [project.root / file.file_path.removeprefix("file://") for file in files]
    others = {path: path.read_bytes() for path in others if not first.file_path.endswith(path.name)}
    for path in others:
        path.unlink()
    project.write("00", numbered(100, 99))
    project.sync()
    for path, content in others.items():
        path.write_bytes(content)
    assert sorted(project.iceberg().scan().to_arrow()["n"].to_pylist()) == [*range(1, 40), 99]


def test_postgres_has_an_index_for_the_swap(project, request):
    sink = sinks.Postgres(project, request)
    sink.configure(source=FOLLOW)
    project.write("a", numbered(2))
    sink.sync()
    ((definition,),) = sink.database.sql("SELECT indexdef FROM pg_indexes WHERE tablename = 't'")
    assert definition.endswith("(_file_id)")


def test_workers_swap_a_file_too(project):
    project.configure(lake=True, source=FOLLOW)
    project.write("a", numbered(3000))
    project.write("b", numbered(3001, 3000))
    sync_on_workers(project, 4000)
    project.write("a", numbered(3000, 1000))
    assert changes(sync_on_workers(project, 4000)) == [0, 2000, 1000]
    assert numbers(project) == list(range(1000, 3001))


def test_a_file_that_cannot_be_swapped_keeps_its_rows_and_stops_no_other(project):
    project.configure(source=FOLLOW, columns={"n": "long"})
    for name, first in (("a", 0), ("b", 10), ("c", 20)):
        project.write(name, numbered(first + 2, first))
    project.sync()
    project.write("a", lines({"n": 5}, {"n": "x"}))
    project.write("b", "{oops\n{oops\n")
    project.write("c", numbered(31, 30))
    for _ in range(2):
        message = project.sync(status=1)["stderr"]
        assert "in/a: nothing was replaced" in message and "in/b: no record" in message
        assert numbers(project) == [0, 1, 10, 11, 30]


def test_an_empty_or_failed_listing_removes_nothing(project):
    project.configure(source=FOLLOW)
    project.write("a", numbered(2))
    project.sync()
    delete(project, "a")
    assert "has no files" in project.sync()["stderr"]
    (project.root / "in").rmdir()
    project.sync(status=1)
    project.write("a.gz", b"\x1f\x8b\x08 cut short")
    project.sync(status=1)
    assert numbers(project) == [0, 1]


@pytest.mark.parametrize("key", FOLLOW)
def test_a_sink_that_cannot_take_rows_back_is_refused(project, key):
    project.configure(source={key: FOLLOW[key]})
    sinks.attach(project, "data_sink", {"File": {"output_dir": "out"}})
    assert "which the File sink of p cannot do" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize(("choice", "rows"), [("replace", [5, 10]), ("append", [0, 5, 10])])
def test_both_choices_work_from_the_state_that_offered_them(project, choice, rows):
    project.configure(lake=True)
    project.write("a", numbered(1))
    project.write("b", numbered(11, 10))
    project.sync()
    project.write("a", numbered(6, 5))
    assert f"`{choice}`" in project.sync(status=1)["stderr"]
    project.configure(lake=True, source={"on_file_change": choice})
    project.sync()
    assert numbers(project) == rows


@pytest.mark.parametrize("other", ["deleted file", "write", "engine"])
def test_older_rows_are_not_loaded_again_at_the_cost_of_others(project, other):
    project.configure(lake=True)
    project.write("a", numbered(1))
    project.write("b", numbered(11, 10))
    project.sync()
    if other == "deleted file":
        delete(project, "b")
    elif other == "write":
        project.session().write([{"n": 99}], "t")
    else:
        project.iceberg().append(project.iceberg().scan().to_arrow())
    before = numbers(project)
    project.write("a", numbered(6, 5))
    project.configure(lake=True, source={"on_file_change": "replace"})
    message = project.sync(status=1)["stderr"]
    assert "its older rows do not record their file" in message
    assert numbers(project) == before

    assert ("--force" in message) == (other != "engine")
    follow_hint(project, message)
    assert numbers(project) == ([5] if other == "deleted file" else [5, 10])


def test_a_key_that_a_swapped_file_gives_up_falls_back_to_another_file(project):
    project.configure(lake=True, source=FOLLOW, **MERGE)
    project.write("a", lines({"id": 1, "n": 1}))
    project.write("b", lines({"id": 1, "n": 2}, {"id": 2, "n": 3}))
    project.sync()
    project.write("b", lines({"id": 3, "n": 4}))
    project.sync()
    assert numbers(project) == [1, 4]


@pytest.mark.parametrize("correction", ["written", "appended"])
def test_merging_later_files_again_undoes_no_later_correction(project, correction):
    project.configure(write_policy="merge_by_key", primary_key="id", source={"namespace": "t"})
    for key, name in enumerate("abc"):
        project.write(name, lines({"id": key, "v": "old"}))
    project.sync()
    if correction == "written":
        project.session().write([{"id": 2, "v": "new"}], "t")
    else:
        project.write("b", lines({"id": 1, "v": "old"}, {"id": 2, "v": "new"}))
        project.sync()
    project.write("a", lines({"id": 0, "v": "new"}))
    assert "on_file_change: append" in project.sync(status=1)["stderr"]
    assert project.query("SELECT v FROM p WHERE id = 2") == [["new"]]


def test_a_table_that_merges_takes_a_rewritten_file_unless_told_not_to(project):
    project.configure(**MERGE)
    project.write("a", lines({"id": 1, "n": 1}))
    project.sync()
    project.write("a", lines({"id": 1, "n": 2}))
    project.configure(source={"on_file_change": "fail"}, **MERGE)
    project.sync(status=1)
    project.configure(**MERGE)
    assert project.sync()["merged"] == 1
    assert numbers(project) == [2]


def test_a_rewritten_file_undoes_no_row_of_a_later_one(project):
    project.configure(lake=True, **MERGE)
    project.write("b", lines({"id": 1, "n": 1}, {"id": 2, "n": 2}))
    project.sync()
    project.write("a", lines({"id": 1, "n": 3}))
    project.sync()
    project.write("b", lines({"id": 1, "n": 1}, {"id": 2, "n": 4}))
    project.sync()
    assert numbers(project) == [3, 4]

    delete(project, "a")
    project.write("b", lines({"id": 1, "n": 5}))
    assert "`on_file_change: append`" in project.sync(status=1)["stderr"]
    assert numbers(project) == [3, 4]
    project.configure(lake=True, source={"on_file_change": "append"}, **MERGE)
    project.sync()
    assert numbers(project) == [4, 5]


def test_no_file_gets_an_id_that_rows_from_before_a_reset_have(project):
    layout = {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "p"}}
    project.configure(lake=True, source={"on_file_change": "replace"}, **layout)
    project.write("a", lines({"p": "x", "n": 1}))
    project.sync()
    delete(project, "a")
    project.query("RESET PIPELINE p")
    for n in (2, 3):
        project.write("b", lines({"p": "y", "n": n}))
        project.sync()
    assert numbers(project) == [1, 3]


def test_a_setting_may_be_for_a_table_that_is_loaded_later_in_the_run(project):
    project.configure(
        source={"namespace": None},
        namespaces={"orders": {"write_policy": "replace_table"}},
        transform={"batch_partition_fields": "region"},
    )
    project.write("order/a", numbered(1))
    project.write("orders/a", lines({"n": 2, "region": "x"}))
    assert project.sync()["total_rows"] == 2


def test_a_swapped_file_leaves_the_partitions_that_it_no_longer_has(project):
    layout = {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "p"}}
    project.configure(lake=True, source=FOLLOW, **layout)
    project.write("a", lines({"p": "x", "n": 1}, {"p": "y", "n": 2}))
    project.write("b", lines({"p": "z", "n": 3}, {"p": "w", "n": 4}))
    project.sync()
    project.write("a", lines({"p": "x", "n": 5}, {"p": "z", "n": 6}))
    assert changes(project.sync()) == [0, 2, 1]
    assert numbers(project) == [4, 5, 6]
    project.run("verify")


def test_a_refresh_brings_back_no_partition_that_was_replaced(project):
    project.configure(write_policy="replace_partition", transform={"batch_partition_fields": "p"})
    for name, n in (("a", 1), ("b", 2)):
        project.write(name, lines({"p": "x", "n": n}))
        project.sync()
    assert "`exclude`" in project.run("sync", "--full-refresh", status=1).stderr
    delete(project, "a")
    project.run("sync", "--full-refresh")
    assert numbers(project) == [2]


@pytest.mark.parametrize("verb", ["RESET", "DROP"])
def test_a_refresh_after_a_reset_still_knows_of_a_deleted_file(project, verb):
    project.configure(lake=True)
    project.write("a", numbered(1))
    project.write("b", numbered(2, 1))
    project.sync()
    project.query(f"{verb} PIPELINE p")
    delete(project, "a")
    project.write("c", numbered(4, 2))
    message = project.run("sync", "--full-refresh", status=1).stderr
    assert "rows of the deleted file in/a" in message
    follow_hint(project, message)
    project.run("sync", "--full-refresh")
    assert numbers(project) == [1, 2, 3]


@pytest.mark.parametrize("config", [{"source": FOLLOW}, {"write_policy": "replace_table"}])
def test_a_file_replaces_nothing_until_its_writer_has_closed_it(project, config):
    project.configure(**config)
    path = project.write("a", numbered(3))
    project.sync()
    with path.open("wb", buffering=0) as file:
        for text in ("", numbered(6, 5)):
            file.write(text.encode())
            assert "is being rewritten" in project.sync(status=1)["stderr"]
            assert numbers(project) == [0, 1, 2]
    project.sync()
    assert numbers(project) == [5]
    project.write("a", "")
    project.sync()
    assert numbers(project) == []


def test_a_mirrored_table_whose_files_have_all_gone_is_emptied(project):
    project.configure(source={"namespace": None}, write_policy="replace_table")
    project.write("x/a", numbered(2))
    project.write("y/a", numbered(3, 2))
    project.sync()
    delete(project, "x/a")
    assert changes(project.sync()) == [0, 0, 2]
    assert changes(project.sync()) == [0, 0, 0]
    assert (numbers(project, "x"), numbers(project, "y")) == ([], [2])


def test_a_refresh_can_take_some_tables_and_stops_each_by_itself(project):
    project.configure(source={"namespace": None})
    for table in "xyz":
        project.write(f"{table}/a", lines({"n": 1, "table": table}))
    project.write("z/b", numbered(3, 2))
    project.sync()
    delete(project, "z/b")
    project.configure(source={"namespace": None}, transform={"inject_fields": {"n": 7}})

    assert project.session().sync(full_refresh=True, namespaces=["X"])["total_rows"] == 1
    assert [numbers(project, table) for table in "xyz"] == [[7], [1], [1, 2]]
    with pytest.raises(skippr.SourceError, match="rows of the deleted file in/z/b"):
        project.session().sync(full_refresh=True)
    assert [numbers(project, table) for table in "xyz"] == [[7], [7], [1, 2]]
    project.session().sync(full_refresh=True, namespaces=["z"], force=True)
    assert numbers(project, "z") == [7]
    assert "'xx'" in project.run("sync", "--full-refresh", "--namespace", "xx", status=1).stderr
    project.run("sync", "--once", "--force", status=2)

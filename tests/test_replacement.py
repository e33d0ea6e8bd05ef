"""What a run decides under each write policy, whichever sink then applies it."""

import gzip
import os
import sqlite3

import pytest

from project import lines

MIRROR = {"write_policy": "replace_table"}
BY_DAY = {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "day"}}
MERGE = {"write_policy": "merge_by_key", "primary_key": ["id"]}


def numbers(project, table="t"):
    return [n for (n,) in project.query(f"select n from p.{table} order by n")]


@pytest.fixture(params=["wal", "lake"])
def lake(request):
    return request.param == "lake"


def test_a_mirror_follows_files_that_change_come_and_go(project, lake):
    project.configure(lake=lake, **MIRROR)
    project.write("a.csv", "n\n1\n")
    gone = project.write("b.csv", "n\n2\n")
    assert project.sync()["total_rows"] == 2
    project.write("a.csv", "3\n", mode="ab")
    assert project.sync()["total_rows"] == 3
    assert numbers(project) == [1, 2, 3]
    gone.unlink()
    project.sync()
    assert numbers(project) == [1, 3]
    assert len(project.segments()) == (0 if lake else 1)


def test_a_mirror_is_left_alone_when_a_file_is_only_touched(project):
    project.configure(**MIRROR)
    file = project.write("a.csv", "n\n1\n")
    project.sync()
    os.utime(file, (1, 1))
    assert project.sync()["read"] == 0


def test_an_empty_listing_keeps_a_mirror_and_an_empty_file_empties_it(project, lake):
    project.configure(lake=lake, **MIRROR)
    file = project.write("a.csv", "n,m\n1,2\n")
    project.sync()
    file.unlink()
    project.sync()
    assert numbers(project) == [1]
    project.write("a.csv", "n,m\n")
    project.sync()
    assert numbers(project) == []
    if lake:
        assert project.iceberg().scan().to_arrow().num_rows == 0


@pytest.mark.parametrize("policy", [MIRROR, BY_DAY])
def test_a_damaged_file_keeps_everything_from_being_replaced(project, policy):
    project.configure(buffer_threshold_bytes=1, **policy)
    project.write("a.json", lines({"day": "mon", "n": 1}))
    project.sync()
    project.write("a.json", lines({"day": "mon", "n": 2}))
    whole = gzip.compress(lines({"day": "mon", "n": 3}).encode())
    project.write("b.json.gz", whole[:-5])
    assert "nothing is replaced" in project.sync(status=1)["stderr"]
    assert numbers(project) == [1]
    project.write("b.json.gz", whole)
    project.sync()
    assert numbers(project) == [2, 3]


def test_a_replacement_larger_than_memory_is_one_commit(project):
    project.configure(skippr={"memory_limit": "16MiB"}, buffer_threshold_bytes=1, **MIRROR)
    for name in "abc":
        project.write(f"{name}.json", lines(*({"n": n, "pad": "x" * 500} for n in range(5000))))
    project.sync()
    with sqlite3.connect(project.state / "journal.db") as journal:
        assert journal.execute("select committed from commits").fetchall() == [(15000,)]


def test_a_grown_file_replaces_its_partitions_in_full_and_names_those_it_displaces(project, lake):
    project.configure(lake=lake, **BY_DAY)
    project.write("a.json", lines({"day": "mon", "n": 1}))
    project.write("b.json", lines({"day": "tue", "n": 2}))
    project.write("c.json", lines({"day": "wed", "n": 3}))
    project.sync()
    project.write("a.json", lines({"day": "mon", "n": 4}, {"day": "tue", "n": 5}), mode="ab")
    warnings = project.sync()["stderr"]
    assert "displaced rows that came from in/b.json\n" in warnings
    assert numbers(project) == [1, 3, 4, 5]


def test_each_namespace_has_its_own_policy(project):
    project.configure(source={"namespace": None}, namespaces={"prices": MIRROR})
    project.write("prices/a.csv", "n\n1\n")
    project.write("sales/a.csv", "n\n1\n")
    project.sync()
    project.write("prices/a.csv", "n\n2\n")
    project.write("sales/b.csv", "n\n2\n")
    project.sync()
    assert (numbers(project, "prices"), numbers(project, "sales")) == ([2], [1, 2])


def test_a_mirror_empties_a_table_whose_records_have_left_the_source(project):
    project.configure(transform={"namespace_fields": "kind"}, **MIRROR)
    project.write("a.json", lines({"kind": "x", "n": 1}, {"kind": "y", "n": 2}))
    project.sync()
    project.write("a.json", lines({"kind": "x", "n": 3}))
    project.sync()
    assert (numbers(project, "x"), numbers(project, "y")) == ([3], [])


def test_a_full_refresh_infers_the_schema_anew(project, lake):
    project.configure(lake=lake)
    project.write("a.json", lines({"n": "one", "old": True}))
    gone = project.write("b.json", lines({"n": "7"}))
    project.sync()
    content = gone.read_bytes()
    gone.unlink()
    project.write("a.json", lines({"n": 1}))
    project.run("sync", "--full-refresh", "--force")
    assert project.session().df().to_pylist() == [{"n": 1}]
    if lake:
        assert project.iceberg().scan().to_arrow().to_pylist() == [{"n": 1}]
    assert project.sync()["read"] == 0
    project.write("b.json", content)
    project.sync()
    assert numbers(project) == [1, 7]


def test_a_key_cannot_change_under_stored_rows_but_for_a_full_refresh(project, lake):
    project.configure(lake=lake)
    project.write("a.json", lines({"id": 1, "n": 1}, {"id": 1, "n": 2}))
    project.sync()
    project.configure(lake=lake, **MERGE)
    assert "--full-refresh" in project.sync(status=1)["stderr"]
    assert project.session().sync(full_refresh=True)["total_rows"] == 2
    assert numbers(project) == [2]
    project.configure(lake=lake)
    assert "--full-refresh" in project.sync(status=1)["stderr"]


def test_a_record_needs_a_key_of_single_values(project):
    project.configure(deadletters=True, **MERGE)
    project.write("a.json", lines({"id": "NA", "n": 1}))
    project.sync()
    project.write("b.json", lines({"n": 2, "stray": 1}, {"id": None}, {"id": [1]}))
    project.write("c.csv", "id,n\nNA,3\n,4\n")
    project.sync()
    codes = [row["failure_code"] for row in project.deadletters()]
    assert codes == ["missing_key", "missing_key", "type_mismatch", "missing_key"]
    assert project.session().df().to_pylist() == [{"id": "NA", "n": 3}]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ({"write_policy": "merge_by_key"}, "needs a primary_key"),
        ({"write_policy": "replace_partition"}, "needs partition fields"),
        ({"transform": {"namespace_fields": "k"}, "namespaces": {"x": MIRROR}}, "replaced alike"),
    ],
)
def test_a_policy_that_lacks_something_is_refused_at_start(project, pipeline, message):
    project.configure(**pipeline)
    assert message in project.sync(status=1)["stderr"]
    assert not project.state.exists()

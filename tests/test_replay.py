"""A replayed record is applied once, and as of its place in the source."""

import pytest

import skippr
from project import lines
from workers import sync_on_workers

MERGE = {"write_policy": "merge_by_key", "primary_key": "id"}
REPLACE = {"on_file_change": "replace"}
ROWS = "SELECT id, v FROM p.t ORDER BY id, v"
OPEN = "SELECT count(*) FROM p._dl_p"


def strict(project, **pipeline):
    """From here on a record with a new key is a deadletter."""
    project.configure(deadletters=True, on_schema_change="deadletter", **pipeline)


def replay(project, **pipeline):
    project.configure(deadletters=True, **pipeline)
    return project.session().replay()


def bad(key, value, **more):
    return {"id": key, "v": value, "extra": 1, **more}


@pytest.mark.parametrize("how", ["one chunk", "a chunk each", "a run each", "workers", "write"])
def test_a_record_of_a_merged_table_counts_only_if_no_later_one_has_its_key(project, how):
    strict(project, lake=True, **MERGE, **({"chunk_bytes": 1} if how != "one chunk" else {}))
    project.write("a", lines({"id": 0, "v": 0}))
    project.sync()
    records = [
        *({"id": 1, "v": 1}, bad(1, 2)),
        *(bad(2, 1), {"id": "2", "v": 2}),
        *(bad(3, 1), bad(3, 2)),
        *(bad(4, 1), {"id": 4, "v": 2}, bad(4, 3)),
    ]
    for part in [[record] for record in records] if how in ("a run each", "write") else [records]:
        if how == "write":
            project.session().write(part, "t")
            continue
        project.write("b", lines(*part), "ab")
        sync_on_workers(project, 10) if how == "workers" else project.session().sync(once=True)
    report = replay(project, lake=True, **MERGE)
    assert (report["total_rows"], report["filtered"]) == (4, 2)
    assert project.query(ROWS) == [[0, 0], [1, 2], [2, 2], [3, 2], [4, 3]]
    assert project.session().replay()["read"] == 0


def test_versions_decide_and_a_tie_goes_to_the_later_record(project):
    versioned = {**MERGE, "version_field": "at"}
    strict(project, **versioned)
    project.write("a", lines({"id": 0, "v": 0, "at": 0}))
    project.sync()
    project.write("b", lines(*(bad(key, 1, at=5) for key in (1, 2, 3))))
    project.write("c", lines(*({"id": key, "v": 2, "at": key + 3} for key in (1, 2, 3))))
    project.sync()
    replay(project, **versioned)
    assert project.query(ROWS) == [[0, 0], [1, 1], [2, 2], [3, 2]]


def test_a_record_that_loads_first_still_outranks_an_earlier_one_of_its_key(project):
    strict(project, **MERGE)
    project.write("a", lines({"id": 0, "v": 0}))
    project.sync()
    project.write("b", lines(bad(1, 1), {"id": 1, "v": 2, "other": 1}))
    project.sync()
    declared = {"columns": {"other": "long"}, "on_schema_change": "deadletter"}
    assert replay(project, **MERGE, **declared)["total_rows"] == 1
    assert replay(project, **MERGE)["total_rows"] == 0
    assert project.query(ROWS) == [[0, 0], [1, 2]]


def test_a_record_whose_key_could_not_be_read_is_not_merged_out_of_turn(project):
    project.configure(deadletters=True, max_nesting=2, **MERGE)
    project.write("a", lines({"id": 1, "v": 1, "deep": {"a": {"b": 1}}}, {"id": 1, "v": 2}))
    project.sync()
    project.configure(deadletters=True, **MERGE)
    assert "only `sync --full-refresh` can load it" in project.run("replay").stderr
    assert project.query(ROWS) == [[1, 2]]


@pytest.mark.parametrize(
    "pipeline",
    [
        {"write_policy": "replace_table"},
        {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "id"}},
        {"source": REPLACE},
        MERGE,
    ],
)
@pytest.mark.parametrize("on_workers", [False, True])
def test_a_reload_keeps_a_deadletter_once_and_retires_one_that_is_mended(
    project, pipeline, on_workers
):
    strict(project, **pipeline)
    project.write("a", lines({"id": 1, "v": 0}))
    project.sync()
    for v, last in ((1, bad(3, 3)), (2, bad(3, 3)), (3, {"id": 3, "v": 4})):
        project.write("a", lines({"id": 1, "v": v}, bad(2, 2), last))
        sync_on_workers(project, 1000) if on_workers else project.sync()
    assert len(project.deadletters()) == 2
    # Only a replay finds that a later row has superseded one.
    assert project.query(OPEN) == [[2 if pipeline is MERGE else 1]]
    assert replay(project, **pipeline)["total_rows"] == 1
    assert project.query(OPEN) == [[0]]
    assert project.query(ROWS) == [[1, 3], [2, 2], [3, 4]]


def test_a_deadletter_of_a_file_that_has_moved_is_not_kept_twice(project):
    project.configure(deadletters=True, source=REPLACE)
    path = project.write("a.json", lines({"id": 1}) + "{broken\n")
    project.sync()
    path.rename(path.with_name("b.json"))
    project.run("sync", "--full-refresh")
    assert len(project.deadletters()) == 1
    assert project.query(OPEN) == [[1]]


def test_a_refresh_that_would_cost_a_merged_table_a_key_is_not_published(project):
    project.configure(deadletters=True, columns={"v": "long"}, **MERGE)
    project.write("a", lines({"id": 1, "v": 1}, {"id": 2, "v": 2}))
    project.sync()
    project.configure(deadletters=True, columns={"v": "long"}, source=REPLACE, **MERGE)
    project.write("a", lines(*[{"id": 1, "v": 1}] * 5, {"id": 2, "v": "x"}))
    assert "2 rows would become 1" in project.run("sync", "--full-refresh", status=1).stderr
    assert project.query(ROWS) == [[1, 1], [2, 2]]


def test_a_replayed_row_goes_with_its_file(project):
    source = {"on_file_delete": "remove"}
    strict(project, source=source)
    project.write("a", lines({"id": 1, "v": 1}))
    project.sync()
    project.write("b", lines({"id": 2, "v": 2}, bad(3, 3)))
    project.write("c", lines({"id": 4, "v": 4}, bad(5, 5)))
    project.sync()
    (project.root / "in/c").unlink()
    project.sync()
    replay(project, source=source)
    assert project.query(ROWS) == [[1, 1], [2, 2], [3, 3]]
    (project.root / "in/b").unlink()
    project.sync()
    assert project.query(ROWS) == [[1, 1]]


def test_a_record_is_not_added_to_a_partition_that_has_been_replaced_since(project):
    layout = {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "id"}}
    strict(project, **layout)
    for name, *records in (
        ("a", {"id": 0, "v": 0}),
        ("b", {"id": 1, "v": 1}, bad(1, 2), {"id": 2, "v": 1}, bad(2, 2)),
        ("c", {"id": 2, "v": 3}),
    ):
        project.write(name, lines(*records))
        project.sync()
    assert replay(project, **layout)["deadlettered"] == 1
    assert project.query(ROWS) == [[0, 0], [1, 1], [1, 2], [2, 3]]


def test_a_write_that_would_discard_a_record_commits_none(project):
    project.configure(columns={"v": "long"})
    records = [{"id": n, "v": n} for n in range(50)] + [{"id": 50, "v": "x"}]
    with pytest.raises(skippr.SourceError, match="nothing was written"):
        project.session().write(records, "t")
    project.configure(columns={"v": "long"}, max_deadletters=1)
    project.session().write(records, "t")
    assert project.query("SELECT count(*) FROM p.t") == [[50]]


def test_a_row_that_lacks_a_key_part_stops_its_file_whatever_follows_it(project):
    project.configure(deadletters=True, write_policy="merge_by_key", primary_key=["id", "k"])
    project.write("a", lines({"id": 1, "k": 1, "v": 1}))
    project.sync()
    project.write("a", lines({"v": 2}), "ab")
    for more in ({"id": 1, "v": 3}, {"id": 2, "k": 1, "v": 4}):
        project.write("a", lines(more), "ab")
        assert "has no k" in project.sync(status=1)["stderr"]
    assert project.query(ROWS) == [[1, 1]]


def test_a_line_with_no_key_that_a_log_gains_is_a_deadletter(project):
    project.configure(deadletters=True, **MERGE)
    project.write("a", lines({"id": 1, "v": 1}))
    project.sync()
    project.write("a", lines({"v": 2}), "ab")
    assert project.sync()["deadlettered"] == 1

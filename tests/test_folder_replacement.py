"""Replacing a table of a File, S3 or Athena sink."""

import json
import shutil

import pytest

import sinks
from project import lines, numbered
from service import Service
from test_manual import assume

REPLACE = {"write_policy": "replace_table"}
FOLDERS = [sinks.File, sinks.S3, sinks.Athena]


@pytest.fixture(params=FOLDERS, ids=lambda adapter: adapter.__name__)
def sink(request, project):
    adapter = request.param(project, request)
    adapter.configure(**REPLACE)
    return adapter


@pytest.fixture
def local(request, project):
    adapter = sinks.File(project, request)
    adapter.configure(**REPLACE)
    return adapter


def numbers(sink, table="t"):
    return sorted(row["n"] for row in sink.rows(table))


def load(sink, stop, start=0, status=0):
    sink.project.write("a.json", numbered(stop, start))
    return " ".join(sink.sync(status)["stderr"].split())


def verified(project, *arguments, status=0):
    report = json.loads(project.run("verify", "--output", "json", *arguments, status=status).stdout)
    (table,) = report["pipelines"][0]["tables"]
    return table["rows"], table["expected"]


def test_each_replacement_leaves_only_its_own_rows_and_columns(sink, project):
    sink.configure(**REPLACE, transform={"batch_partition_fields": "zone"})
    project.write("a.json", lines(*({"n": n, "zone": n % 3, "v": 1, "old": 1} for n in range(6))))
    sink.sync()
    project.write("a.json", lines({"n": 7, "zone": 1, "v": 2}))
    sink.sync()
    assert (numbers(sink), verified(project)) == ([7], (1, 1))

    project.write("a.json", lines({"n": 8, "zone": 2, "v": "text"}))
    project.run("sync", "--full-refresh")
    assert sink.rows() == [{"n": 8, "zone": 2, "v": "text"}]
    project.write("a.json", "")
    sink.sync()
    assert (numbers(sink), verified(project)) == ([], (0, 0))
    project.run("doctor")


def test_a_full_refresh_and_later_appends_arrive_together_after_an_outage(sink, project):
    sink.configure()
    load(sink, 3)
    project.write("b.json", numbered(5, 3))
    sink.sync()
    with sink.down():
        project.run("sync", "--full-refresh", status=1)
        project.write("c.json", numbered(6, 5))
        sink.sync(status=1)
    assert verified(project) == (5, None)
    sink.sync()
    assert (numbers(sink), verified(project)) == (list(range(6)), (6, 6))


def test_the_default_mode_of_the_postgres_source_keeps_a_copy(sink, project, postgres):
    postgres.sql("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    sink.configure()
    sinks.attach(project, "data_source", {"Postgres": postgres.block})
    sink.sync()
    postgres.sql("DELETE FROM t WHERE n = 2; INSERT INTO t VALUES (4)")
    sink.sync()
    assert (numbers(sink, "postgres_t"), verified(project)) == ([1, 3, 4], (3, 3))


def test_a_full_refresh_that_cannot_tell_what_it_would_lose_needs_force(local, project):
    local.configure()
    load(local, 2)
    project.query("RESET PIPELINE p")
    assert "sync --full-refresh" in load(local, 3, 1, status=1)
    assert "--force" in project.run("sync", "--full-refresh", status=1).stderr
    assert numbers(local) == [0, 1]
    project.run("sync", "--full-refresh", "--force")
    assert (numbers(local), verified(project)) == ([1, 2], (2, 2))


def test_only_skipprs_own_files_are_removed(local, project):
    load(local, 2)
    (ours,) = local.folder.rglob("*.parquet")
    table = local.folder / "t"
    theirs = [
        table / ours.name,
        table / "backup" / ours.name,
        ours.with_name("mine.parquet"),
        ours.with_name(f"{ours.name}.bak"),
        ours.with_name(f"{ours.stem} copy.parquet"),
        ours.with_name("_SUCCESS"),
    ]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(ours, path)
    load(local, 3, 2)
    assert not ours.exists()
    assert all(path.exists() for path in theirs)
    project.run("verify", status=1)


def test_old_files_go_whatever_their_format_and_layout(local, project):
    local.configure(**REPLACE, transform={"batch_partition_fields": "n"})
    load(local, 2)
    local.block["File"]["format"] = "json"
    local.configure(**REPLACE)
    load(local, 3, 2)
    assert numbers(local) == [2]
    assert not list(local.folder.glob("t/p_n=*"))


def test_a_local_replacement_that_fails_midway_leaves_the_old_table(local, project):
    local.configure(**REPLACE, transform={"batch_partition_fields": "n"})
    load(local, 2)
    obstacle = local.folder / "t/p_n=4"
    obstacle.touch()
    load(local, 5, 2, status=1)
    obstacle.unlink()
    assert numbers(local) == [0, 1]
    load(local, 7, 5)
    assert numbers(local) == [5, 6]
    assert not list(local.folder.rglob("*.staged"))


def test_verify_checks_the_files_since_the_last_replacement(local, project):
    local.configure(**REPLACE, sync_frequency_seconds=1, buffer_threshold_seconds=0)
    project.write("a.json", numbered(3))
    with Service(project, "--log", "info") as sync:
        sync.until(lambda: "delivered 3 rows" in sync.stderr)
        (old,) = local.folder.rglob("*.parquet")
        content = old.read_bytes()
        project.write("a.json", numbered(5, 3))
        sync.until(lambda: "delivered 2 rows" in sync.stderr)
        sync.stop()
    assert verified(project) == (2, 2)
    old.write_bytes(content)
    assert verified(project, status=1) == (5, 2)
    for path in local.folder.rglob("*.parquet"):
        path.unlink()
    assert verified(project, status=1) == (0, 2)
    assert verified(project, "--accept") == (0, 0)
    load(local, 9, 5)
    assert verified(project) == (4, 4)


def test_a_replacement_needs_neither_the_old_state_nor_the_old_folder(local, project):
    load(local, 2)
    load(local, 3, 2)
    shutil.rmtree(project.state)
    load(local, 4, 3)
    assert (numbers(local), verified(project)) == ([3], (1, 1))
    local.drop()
    load(local, 5, 4)
    assert (numbers(local), verified(project)) == ([4], (1, 1))


def test_a_folder_that_another_pipeline_writes_to_is_not_replaced(local, project):
    local.configure(skippr={"workspace": "other"})
    load(local, 2)
    (their_marker,) = local.folder.glob("t/.skippr-*")
    local.configure(**REPLACE)
    for _ in range(2):
        assert their_marker.name in load(local, 3, 2, status=1)
    assert numbers(local) == [0, 1]
    their_marker.unlink()
    local.sync()
    assert numbers(local) == [2]


def test_nor_is_one_that_another_host_appends_to(local, project):
    local.configure()
    load(local, 1)
    ours = project.state.rename(project.root / "ours")
    next(local.folder.glob("t/.skippr-*")).unlink()
    load(local, 2, 1)
    shutil.rmtree(project.state)
    ours.rename(project.state)
    project.write("a.json", numbered(1))
    project.write("b.json", numbered(3, 2))
    local.sync()
    assert "cannot be replaced" in project.run("sync", "--full-refresh", status=1).stderr
    assert numbers(local) == [0, 1, 2]
    local.block["File"]["output_dir"] = "own"
    local.folder = project.root / "own"
    local.configure()
    local.sync()
    assert numbers(local) == [0, 2]


def test_rows_that_merge_never_reach_a_folder(local, project):
    project.configure(write_policy="merge_by_key", primary_key=["n"])
    project.write("a.json", lines({"n": 1}, {"n": 1}))
    project.sync()
    project.run("sync", "--full-refresh")
    local.configure()
    local.sync(status=1)
    assert numbers(local) == []
    project.run("sync", "--full-refresh")
    assert numbers(local) == [1, 1]


def test_without_the_right_to_delete_nothing_is_written(project, request, bucket, monkeypatch):
    sink = sinks.S3(project, request)
    sink.configure(**REPLACE)
    writing = ("`S3` or `Athena` sink", sink.aws.prefix)
    assume(bucket, monkeypatch, writing)
    load(sink, 2)
    assert "s3:DeleteObject" in load(sink, 3, 2, status=1)
    assert numbers(sink) == [0, 1]
    assume(bucket, monkeypatch, writing, ("The same, to replace a table", sink.aws.prefix))
    sink.sync()
    assert numbers(sink) == [2]


def test_a_failed_removal_is_made_up_for(project, request, proxy, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    sink = sinks.S3(project, request)
    sink.configure(**REPLACE)
    load(sink, 2)
    proxy.intercept = lambda r: 500 if r.command == "DELETE" and ".parquet" in r.path else None
    load(sink, 3, 2, status=1)
    assert numbers(sink) == [0, 1, 2]
    proxy.intercept = lambda _: None
    sink.sync()
    assert (numbers(sink), verified(project)) == ([2], (1, 1))

"""`sync` without `--once`."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

import skippr
from project import lines, numbered
from service import Service, eventually

QUICK = {"sync_frequency_seconds": 0}
NEVER_DUE = {**QUICK, "buffer_threshold_seconds": 3600}


def numbers(project, table="p.t"):
    try:
        rows = project.session().query(f"select n from {table} order by n")
    except skippr.ConfigError:  # There is no such table yet.
        return None
    return rows["n"].to_pylist()


def landed(project):
    return project.iceberg().scan().to_arrow().num_rows if project.warehouse.exists() else 0


def journal(project, sql):
    with closing(sqlite3.connect(project.state / "journal.db")) as connection:
        return connection.execute(sql).fetchall()


def test_rows_can_be_queried_before_they_have_a_file_and_land_on_sigterm(project):
    project.configure(lake=True, **NEVER_DUE)
    with Service(project) as sync:
        for n in range(3):
            project.write("a.json", numbered(n + 1, n), mode="ab")
            sync.until(lambda n=n: numbers(project) == list(range(n + 1)))
        project.write("a.json", lines({"n": 3.5, "more": {"x": [1]}}), mode="ab")
        sync.until(lambda: numbers(project) == [0, 1, 2, 3.5])
        assert (project.segments(), landed(project)) == ([], 0)
        sync.stop()
    assert [event["total_rows"] for event in sync.events("sync_complete")] == [4]
    assert landed(project) == 4
    assert numbers(project) == [0, 1, 2, 3.5]


def test_held_rows_outlive_a_kill_and_keep_their_place_in_a_merge(project):
    project.configure(write_policy="merge_by_key", primary_key="id", **NEVER_DUE)
    with Service(project) as sync:
        for n in (1, 2):
            project.write("a.json", lines({"id": 1, "n": n}), mode="ab")
            sync.until(lambda n=n: numbers(project) == [n])
    assert journal(project, "select count(*) from held") == [(2,)]
    project.write("a.json", lines({"id": 1, "n": 3}), mode="ab")
    assert project.sync()["read"] == 1
    assert numbers(project) == [3]
    assert journal(project, "select rows, (select count(*) from held) from tables") == [(3, 0)]


def test_held_rows_that_are_damaged_are_refused(project):
    project.write("a.json", numbered(1))
    with Service(project) as sync:
        sync.until(lambda: numbers(project))
    with closing(sqlite3.connect(project.state / "journal.db")) as connection, connection:
        connection.execute("update held set bytes = substr(bytes, 2)")
    assert "checksum" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize(
    "threshold", [{"buffer_threshold_seconds": 1}, {**NEVER_DUE, "buffer_threshold_bytes": 1}]
)
def test_a_backlog_is_delivered_by_age_or_by_size(project, threshold):
    project.configure(lake=True, **{**QUICK, **threshold})
    with Service(project) as sync:
        for count in (2, 4):
            project.write(f"{count}.json", numbered(count, count - 2))
            sync.until(lambda count=count: numbers(project) == list(range(count)))
            sync.until(lambda: journal(project, "select 1 from tables where delivered_through"))
            sync.until(lambda count=count: landed(project) == count)
        sync.until(lambda: not project.segments())


@pytest.mark.parametrize(
    ("name", "start", "rest"),
    [("a.csv", "n,m\n1,x\n2", "3,y\n"), ("a.json", '{"n":1}\n{"n":2', "3}\n")],
)
def test_a_line_that_is_being_written_waits_for_its_end(project, name, start, rest):
    project.configure(**QUICK)
    project.write(name, start)
    with Service(project) as sync:
        sync.until(lambda: numbers(project) == [1])
        project.write(name, rest, mode="ab")
        sync.until(lambda: numbers(project) == [1, 23])
        sync.stop()
    assert sync.stderr == ""


def test_a_single_sync_reads_the_last_line_that_a_continuous_one_waited_for(project):
    project.write("a.csv", "n,m\n1,x\n2,y")
    with Service(project) as sync:
        sync.until(lambda: numbers(project) == [1])
        sync.stop()
    project.sync()
    assert numbers(project) == [1, 2]


def test_a_sink_that_is_down_is_tried_again_while_rows_keep_coming(project):
    project.configure(buffer_threshold_seconds=0, **QUICK)
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["p"]["data_sink"] = "data_sinks.out"
    config["data_sinks"] = {"out": {"File": {"output_dir": "out"}}}
    project.config_file.write_text(json.dumps(config))
    obstacle = project.root / "out"
    obstacle.touch()
    with Service(project) as sync:
        project.write("a.json", numbered(1))
        sync.until(lambda: sync.events("sync_error"))
        project.write("b.json", numbered(2, 1))
        sync.until(lambda: numbers(project) == [0, 1])
        obstacle.unlink()
        sync.until(lambda: numbers(project) == [])
        sync.stop()
    assert project.query("select n from 'out/**/*.parquet' order by n") == [[0], [1]]


def test_one_pipeline_fails_without_stopping_the_others(project):
    project.configure(**QUICK)
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["bad"] = {**config["pipelines"]["p"], "write_policy": "merge_by_key"}
    project.config_file.write_text(json.dumps(config))
    with Service(project) as sync:
        assert sync.until(lambda: sync.events("sync_error"))[0]["pipeline"] == "bad"
        project.write("a.json", numbered(1))
        sync.until(lambda: numbers(project) == [0])
        sync.stop(status=1)


def test_a_damaged_file_is_named_and_loads_once_it_is_mended(project):
    project.configure(**QUICK)
    project.write("a.json.gz", b"\x1f\x8b\x08 not quite")
    with Service(project) as sync:
        assert "a.json.gz" in sync.until(lambda: sync.events("sync_error"))[0]["error"]
        project.write("a.json.gz", numbered(1))
        sync.until(lambda: numbers(project) == [0])


def test_nothing_is_taken_in_while_the_disk_is_short_of_room(project):
    project.configure(min_free_bytes="1000000GB", **QUICK)
    project.write("a.json", numbered(1))
    with Service(project) as sync:
        assert "min_free_bytes" in sync.until(lambda: sync.events("sync_error"))[0]["hint"]
        sync.stop()
    assert numbers(project) is None


def test_a_disabled_pipeline_can_be_altered_and_goes_on_when_enabled(project):
    project.configure(**QUICK)
    project.write("a.json", lines({"old": 1}))
    with Service(project) as sync:
        sync.until(lambda: sync.events("sync_start") and project.state.exists())
        sync.until(lambda: numbers(project, "(select old as n from p.t)"))
        project.query("DISABLE PIPELINE p")
        project.query("ALTER TABLE p.t RENAME COLUMN old TO n")
        project.write("b.json", lines({"old": 2}))
        project.query("ENABLE PIPELINE p")
        sync.until(lambda: numbers(project) == [1, 2])
        sync.stop()


def test_a_second_sync_names_the_holder(project):
    project.write("a.json", numbered(1))
    with Service(project) as sync:
        sync.until(lambda: numbers(project))
        assert str(sync.process.pid) in project.run("sync", status=1).stderr


def test_python_syncs_until_it_is_told_to_stop(project):
    project.configure(**QUICK)
    session = project.session()
    counts = {}
    thread = threading.Thread(target=lambda: counts.update(session.sync()))
    thread.start()
    try:
        project.write("a.json", numbered(2))
        eventually(lambda: numbers(project) == [0, 1])
    finally:
        session.stop()
        thread.join()
    assert counts["total_rows"] == 2

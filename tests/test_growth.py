"""Costs follow the job. These count files and threads; bench/growth.py has the times."""

import json
from pathlib import Path

import pytest

import skippr
from project import lines, numbered
from service import Service

FEW_SEGMENTS = 8


def column(session, sql):
    return session.query(sql).column(0).to_pylist()


def trickle(project, commits=FEW_SEGMENTS + 5):
    """Each run adds a row and a column."""
    session = project.session()
    for n in range(commits):
        session.write([{"n": n, f"c{n}": n}], "t")
    return session, list(range(commits))


def test_with_no_sink_small_commits_stop_becoming_files(project):
    session, numbers = trickle(project)
    project.write("a.json", lines({"n": 20.5}))
    project.sync()
    assert len(project.segments()) == FEW_SEGMENTS
    assert column(session, "SELECT n FROM t ORDER BY n") == [*numbers, 20.5]
    assert column(session, "SELECT sum(c3) + sum(c11) FROM t") == [14]
    assert session.query("SHOW PIPELINE p")["undelivered_rows"].to_pylist() == [14]
    project.run("verify", "--source")


@pytest.mark.parametrize("sink", ["lake", "folder"])
def test_a_sink_added_later_gets_the_held_rows_once(project, sink):
    _, numbers = trickle(project)
    project.configure(lake=True)
    if sink == "folder":
        config = json.loads(project.config_file.read_text())
        config["data_sinks"]["l"] = {"File": {"output_dir": "out"}}
        project.config_file.write_text(json.dumps(config))
    assert [project.sync()["delivered"] for _ in range(2)] == [len(numbers), 0]
    verification = project.session().verify()
    assert verification["ok"]
    assert sum(run["read"] for run in verification["runs"]) == len(numbers)


def test_held_rows_keep_their_place_among_segments(project):
    project.configure(write_policy="merge_by_key", primary_key="id")
    session = project.session()
    for n in range(FEW_SEGMENTS + 2):
        session.write([{"id": 0, "n": n}, {"id": 1, "n": n}], "t")
    session.write([{"id": 0, "n": 100, "large": "x" * 2**21}], "t")
    session.write([{"id": 2, "n": 200}], "t")
    assert len(project.segments()) == FEW_SEGMENTS + 2
    assert column(session, "SELECT n FROM t ORDER BY id") == [100, FEW_SEGMENTS + 1, 200]
    project.run("verify")


def test_held_rows_are_sealed_before_their_table_becomes_wide(project):
    session, _ = trickle(project)
    session.write([{"n": n} for n in range(10_000)], "t")
    assert len(project.segments()) == FEW_SEGMENTS
    session.write([{f"wide{n}": n for n in range(1000)}], "t")
    assert len(project.segments()) == FEW_SEGMENTS + 2


def test_statements_see_held_rows(project):
    session, numbers = trickle(project)
    session.query("ALTER TABLE t ALTER n TYPE VARCHAR")
    assert sorted(column(session, "SELECT n FROM t")) == sorted(map(str, numbers))
    session.write([{"n": "held"}], "t")
    assert project.query("RESET PIPELINE p FORCE")[0][2] == len(numbers) + 1
    assert column(session, "SELECT count(*) FROM t") == [0]


def test_deadletters_are_delivered_by_the_run_that_finds_them(project):
    project.configure(deadletters=True)
    trickle(project)
    project.write("a.json", numbered(1) + "oops\n")
    assert project.sync()["deadlettered"] == 1
    assert [row["record"] for row in project.deadletters()] == ["oops"]


def test_a_query_of_some_columns_answers_as_one_of_all(project):
    session = project.session()
    session.write([{"a": 1, "b": 2}], "t")
    session.write([{"a": 2, "b": 2.5, "file_index": 9, "s": {"x": 1}}], "t")
    session.write([{"a": 3, "unread": "u", "s": {"x": 2, "y": 3}}], "t")
    for select in ("count(*)", "sum(B)", "list(s ORDER BY a)", "sum(t.s.x)", "max(t)", "max(#2)"):
        whole = f"WITH t AS (SELECT * FROM p.t) SELECT {select} FROM t"
        assert column(session, f"SELECT {select} FROM t") == column(session, whole)
    with pytest.raises(skippr.ConfigError, match='"unread"'):
        session.query("SELECT unred FROM t")


def configure_many(project, count):
    config = json.loads(project.config_file.read_text())
    config["pipelines"] = {f"p{n}": config["pipelines"]["p"] for n in range(count)}
    project.config_file.write_text(json.dumps(config))


def test_an_idle_pipeline_has_one_thread(project):
    configure_many(project, 10)
    project.write("a.json", numbered(3))
    with Service(project) as sync:
        sync.until(lambda: len(list(project.root.glob(".skippr/*/*/runs/*.json"))) == 10)
        threads = Path(f"/proc/{sync.process.pid}/task")
        sync.until(lambda: len(list(threads.iterdir())) <= 10 + 4)
        project.write("b.json", numbered(2))
        sync.until(lambda: project.query("SELECT count(*) FROM p9.t") == [[5]])
        assert project.query("DISABLE PIPELINE p9") == [["p9", "disabled"]]
        sync.stop()

"""SHOW, ENABLE, DISABLE, RESET and DROP PIPELINE."""

import json
import subprocess
import time
from contextlib import contextmanager, nullcontext

import pytest

import sinks
import skippr
from project import lines


def run(project, sql):
    return project.session().query(sql).to_pylist()


def lake_rows(project):
    return sorted(project.iceberg().scan().to_arrow().to_pylist(), key=lambda row: row["n"])


def test_show_counts_the_rows_of_each_table(project):
    assert project.query("show pipeline p") == [["p", "enabled", None, 0, None, 0, 0, 0, False]]
    assert not project.state.exists()
    project.write("a.json", lines({"n": 1, "v": 1}, {"n": 2}))
    project.sync()
    assert run(project, '/* what? */ Show Pipeline "p"; -- that') == [
        {
            "pipeline": "p",
            "status": "enabled",
            "running_in": None,
            "last_commit": 1,
            "table": "t",
            "columns": 2,
            "rows": 2,
            "undelivered_rows": 2,
            "altering": False,
        }
    ]


def shown_rows(project):
    return run(project, "SHOW PIPELINE p")[0]["rows"]


POLICIES = {
    "append": ({}, 6),
    "merge_by_key": ({"primary_key": "n"}, 4),
    "replace_partition": ({"transform": {"batch_partition_fields": "day"}}, 4),
    "replace_table": ({}, 3),
}


def load_twice(project, outage=None):
    """The second file repeats two keys, and the one partition that has them."""
    for name, rows in ("a", [(1, 1), (2, 2), (3, 2)]), ("b", [(2, 2), (3, 2), (4, 2)]):
        file = project.write(f"{name}.json", lines(*({"n": n, "day": day} for n, day in rows)))
        is_down = outage is not None and name == "b"
        with outage() if is_down else nullcontext():
            project.sync(status=int(is_down))
        file.unlink()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", [None, sinks.Lake, sinks.Postgres])
def test_show_counts_what_a_table_holds(project, request, kind, policy):
    settings, rows = POLICIES[policy]
    (kind(project, request) if kind else project).configure(write_policy=policy, **settings)
    load_twice(project)
    assert shown_rows(project) == rows


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres])
def test_show_counts_a_backlog_in_or_says_that_it_cannot(project, request, kind, policy):
    settings, rows = POLICIES[policy]
    sink = kind(project, request)
    sink.configure(write_policy=policy, **settings)

    @contextmanager
    def outage():
        with sink.down():
            yield
            assert shown_rows(project) in (None, rows)

    load_twice(project, outage)
    can_tell = sink.is_iceberg or policy in ("append", "replace_table")
    assert shown_rows(project) == (rows if can_tell else None)


def test_a_disabled_pipeline_loads_nothing_until_it_is_enabled(project):
    project.write("a.json", lines({"n": 1}))
    assert project.query("DISABLE PIPELINE p") == [["p", "disabled"]]
    report = project.sync()
    assert report["total_rows"] == 0
    assert "ENABLE PIPELINE p" in report["stderr"]
    assert run(project, "SHOW PIPELINE p")[0]["status"] == "disabled"
    assert project.query("ENABLE PIPELINE p") == [["p", "enabled"]]
    assert project.sync()["total_rows"] == 1


def test_a_statement_that_needs_the_lease_names_disable(project):
    config = json.loads(project.config_file.read_text())
    config["data_sources"]["s"] = {"Stdin": {}}
    project.config_file.write_text(json.dumps(config))
    with project.start("sync", "--once", stdin=subprocess.PIPE) as sync:
        while run(project, "SHOW PIPELINE p")[0]["running_in"] is None:
            assert sync.poll() is None
            time.sleep(0.05)
        with pytest.raises(skippr.Error, match=f"(?s)process {sync.pid}.*DISABLE PIPELINE p"):
            run(project, "RESET PIPELINE p")


def test_reset_reads_the_source_again_under_the_same_schema(project):
    project.write("a.json", lines({"n": 1}, {"n": 2}))
    project.sync()
    run(project, "ALTER TABLE t RENAME n TO m")
    assert project.query("RESET PIPELINE p FORCE") == [["p", "reset", 2, 0]]
    assert (project.segments(), run(project, "FROM p.t")) == ([], [])
    project.sync()
    assert run(project, "FROM p.t ORDER BY m") == [{"m": 1}, {"m": 2}]


def test_reset_leaves_the_lake_and_lets_a_dropped_table_start_afresh(project):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1}))
    project.sync()
    assert project.query("RESET PIPELINE p") == [["p", "reset", 0, 0]]
    assert project.query("FROM p.t") == [[1]]
    project.sync(status=1)
    assert lake_rows(project) == [{"n": 1}]

    project.catalog().drop_table(("default", "t"))
    project.query("RESET PIPELINE p")
    project.sync()
    assert lake_rows(project) == [{"n": 1}]


def test_drop_forgets_the_schema_and_the_lake_s_columns_are_joined_by_name(project):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1, "old": "x", "v": "a"}))
    project.sync()
    assert project.query("DROP PIPELINE p") == [["p", "dropped", 0, 0]]
    assert "no schema yet" in project.run("schema").stderr
    assert lake_rows(project) == [{"n": 1, "old": "x", "v": "a"}]

    project.write("a.json", lines({"v": "b", "new": True, "n": 2}))
    project.run("discover")
    done = project.run("query", "-s", "FROM p.t", "--format", "jsonl")
    assert (done.stdout, "DROP PIPELINE" in done.stderr) == ("", True)
    project.session().write([{"v": "b", "new": True, "n": 2}], "t")
    assert lake_rows(project) == [
        {"n": 1, "old": "x", "v": "a", "new": None},
        {"n": 2, "old": None, "v": "b", "new": True},
    ]
    assert project.query("SELECT n, v FROM p.t ORDER BY n") == [[1, "a"], [2, "b"]]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("RESET PIPELINE q", "there is no pipeline 'q'"),
        ("ALTER TABLE p.t DROP n", "has no tables yet"),
        ("ALTER TABLE p.t\n  RENAME COLUMN a b", "line 2, column 19: expected TO"),
        ("DISABLE PIPELINE p; SELECT 1", "Run it by itself"),
    ],
)
def test_a_faulty_statement_changes_nothing(project, sql, message):
    assert message in project.run("query", "-s", sql, status=1).stderr
    assert not project.state.exists()


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM p.t",
        "UPDATE p.t SET n = 2",
        "INSERT INTO p.t VALUES (2)",
        "TRUNCATE p.t",
        "DROP TABLE p.t",
    ],
)
def test_sql_that_would_change_rows_is_told_what_can(project, sql):
    project.write("a.json", lines({"n": 1}))
    project.sync()
    assert "Rows change only through a pipeline" in project.run("query", "-s", sql, status=1).stderr
    assert project.query("FROM p.t") == [[1]]

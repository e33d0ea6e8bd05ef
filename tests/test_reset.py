"""RESET and DROP PIPELINE lose no rows and double none, and the cures that they name work."""

import json
import re

import pytest

import sinks
from project import lines, numbered

STATEMENTS = pytest.mark.parametrize("verb", ["RESET", "DROP"])


def refusal(project, sql):
    return project.run("query", "-s", sql, status=1).stderr


def forced(project, message):
    """Runs the statement that a hint ends with."""
    return project.query(re.search(r"(RESET|DROP) PIPELINE p FORCE", message)[0])


def numbers(sink, table="t"):
    return sorted(row["n"] for row in sink.rows(table))


def loaded(kind, project, request, **settings):
    sink = kind(project, request)
    sink.configure(**settings)
    project.write("a.json", numbered(2))
    sink.sync()
    return sink


@STATEMENTS
def test_a_backlog_must_be_delivered_first(project, request, verb):
    sink = loaded(sinks.Lake, project, request)
    project.write("b.json", numbered(3, 2))
    with sink.down():
        sink.sync(status=1)
    message = refusal(project, f"{verb} PIPELINE p")
    assert "has the only copy of 1 row" in message
    assert "skipprd sync --once" in message
    sink.sync()
    assert project.query(f"{verb} PIPELINE p")[0][2:] == [0, 0]
    assert numbers(sink) == [0, 1, 2]


def test_undelivered_deadletters_are_a_backlog(project):
    project.configure(lake=True, deadletters=True)
    project.write("a.json", numbered(2) + "{oops\n")
    with sinks.blocked(project.root / "dead"):
        project.sync(status=1)
    message = refusal(project, "RESET PIPELINE p")
    assert "has the only copy of 1 deadletter" in message
    assert forced(project, message) == [["p", "reset", 0, 1]]


@STATEMENTS
def test_with_no_sink_the_rows_go_only_by_force(project, verb):
    project.write("a.json", numbered(2))
    project.sync()
    message = refusal(project, f"{verb} PIPELINE p")
    assert project.query("SELECT count(*) FROM p.t") == [[2]]
    assert forced(project, message)[0][2:] == [2, 0]
    project.sync()
    assert project.query("SELECT count(*) FROM p.t") == [[2]]


def test_a_pipeline_with_no_source_gets_past_a_damaged_segment(project):
    project.configure(lake=True)
    config = json.loads(project.config_file.read_text())
    del config["pipelines"]["p"]["data_source"]
    project.config_file.write_text(json.dumps(config))
    with sinks.blocked(project.warehouse):
        project.session().write([{"n": 1}], "t")
    project.segments()[0].write_bytes(b"damaged")
    assert "RESET PIPELINE <name> FORCE" in refusal(project, "FROM p.t")
    assert project.query("RESET PIPELINE p FORCE") == [["p", "reset", 1, 0]]
    assert project.session().write([{"n": 2}], "t")["pending"] == 0
    assert project.query("FROM p.t") == [[2]]


@STATEMENTS
@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres, sinks.File, sinks.S3])
def test_the_source_is_not_appended_again_until_the_table_is_dropped(project, request, kind, verb):
    sink = loaded(kind, project, request)
    project.query(f"{verb} PIPELINE p")
    for _ in range(2):
        assert "drop that table" in sink.sync(status=1)["stderr"]
    assert numbers(sink) == [0, 1]

    sink.drop()
    sink.sync()
    project.write("b.json", numbered(3, 2))
    sink.sync()
    assert numbers(sink) == [0, 1, 2]
    assert project.query("SHOW PIPELINE p")[0][6] == 3
    project.run("verify")


@STATEMENTS
@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres])
def test_a_full_refresh_settles_it_too(project, request, kind, verb):
    sink = loaded(kind, project, request)
    project.query(f"{verb} PIPELINE p")
    # DROP forgets the columns, so the old rows cannot be compared with the new.
    cure = "sync --full-refresh" + (" --force" if verb == "DROP" else "")
    assert f"{cure}`" in sink.sync(status=1)["stderr"]
    if verb == "DROP":
        assert "cannot be compared" in project.run("sync", "--full-refresh", status=1).stderr
    project.run(*cure.split())
    project.write("b.json", numbered(3, 2))
    sink.sync()
    assert numbers(sink) == [0, 1, 2]


def test_other_tables_go_on(project, request):
    sink = sinks.Lake(project, request)
    merged = {"write_policy": "merge_by_key", "primary_key": "n"}
    namespaces = {"merged": merged, "replaced": {"write_policy": "replace_table"}}
    sink.configure(source={"namespace": None}, namespaces=namespaces)
    for table in ("appended", "merged", "replaced"):
        project.write(f"{table}/a.json", lines({"n": 0}))
    sink.sync()
    project.query("RESET PIPELINE p")
    tables = ("appended", "merged", "replaced", "new")
    for table in tables:
        project.write(f"{table}/b.json", lines({"n": 1}))
    assert "default.appended still has its rows" in sink.sync(status=1)["stderr"]
    assert [numbers(sink, table) for table in tables] == [[0], [0, 1], [0, 1], [1]]


def test_new_records_may_be_written_meanwhile(project, request):
    sink = loaded(sinks.File, project, request)
    project.query("RESET PIPELINE p")
    project.session().write([{"n": 7}], "t")
    sink.sync(status=1)
    assert numbers(sink) == [0, 1, 7]


def test_records_written_to_a_dropped_table_do_not_pass_for_old_rows(project, request):
    sink = loaded(sinks.File, project, request)
    project.query("RESET PIPELINE p")
    sink.drop()
    project.session().write([{"n": 8}], "t")
    sink.sync()
    assert numbers(sink) == [0, 1, 8]


def test_a_table_of_a_database_is_not_appended_again(mirror):
    mirror.sql("CREATE TABLE t (n int NOT NULL); INSERT INTO t VALUES (1), (2)")
    mirror.sql("CREATE TABLE replaced (m int); INSERT INTO replaced VALUES (1)")
    mirror.configure_source({**mirror.database.block, "cursor_field": "n"})
    mirror.sync()
    mirror.project.query("RESET PIPELINE p")
    assert "postgres_t still has its rows" in mirror.sync(status=1)["stderr"]
    mirror.project.run("sync", "--full-refresh")
    mirror.sync()
    assert mirror.project.query("SELECT n FROM p.postgres_t ORDER BY n") == [[1], [2]]

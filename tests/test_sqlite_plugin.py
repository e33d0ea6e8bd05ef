"""The example plugin, beyond what every sink must pass."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import skippr
from plugin_builds import SQLITE_EXAMPLE, use_plugin
from project import Project, lines


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_example_runs(tmp_path, sqlite_registry, monkeypatch):
    monkeypatch.setenv("PLUGIN_REGISTRY", sqlite_registry)
    for name in ("bikehire", "sqlite-plugin"):
        source = SQLITE_EXAMPLE.with_name(name)
        shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns(".skippr", "*.db"))
    project, database = Project(tmp_path), tmp_path / "sqlite-plugin/bikehire.db"
    project.run("doctor", folder="sqlite-plugin")
    assert not database.exists()
    project.run("sync", "--once", folder="sqlite-plugin")
    assert sql(database, "SELECT count(DISTINCT ride_id), count(*) FROM rides") == [(120, 120)]


def test_python_sends_rows_and_deadletters(project, sqlite_registry):
    project.write("a.json", lines({"n": 1}) + "{broken\n")
    file = project.root / "out/a.db"
    config = skippr.Config.load(project.config_file).plugin_registry(sqlite_registry)
    sink = skippr.DataSinkPlugin("Sqlite", path=file, busy_timeout_ms=5, version="1.0.0")
    pipeline = skippr.Pipeline(
        data_sink=config.data_sink("db", sink), deadletter_sink=config.deadletter_sink("db", sink)
    )
    skippr.Session(config.pipeline("p", pipeline)).sync(once=True)
    assert sql(file, "SELECT n, record FROM t, _dl_p") == [(1, "{broken")]
    assert '"busy_timeout_ms": 5,' in config.to_yaml()


def test_rows_wait_while_the_file_is_locked(project, sqlite_registry):
    use_plugin(project, sqlite_registry, {"Sqlite": {"path": "a.db", "busy_timeout_ms": 0}})
    project.write("a.json", lines({"n": 1}))
    with closing(sqlite3.connect(project.root / "a.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert "database is locked" in project.sync(status=1)["stderr"]
    assert project.sync()["delivered"] == 1


@pytest.mark.parametrize(
    ("kind", "lower", "higher"),
    [
        ("timestamptz", "2031-03-04T09:00:00Z", "2031-03-04T09:00:00.5Z"),
        ("decimal(38,0)", 10**30 - 1, 10**30),
        ("decimal(38,0)", -(10**30) - 1, -(10**30)),
    ],
)
def test_versions_stored_as_text_compare_by_value(project, sqlite_registry, kind, lower, higher):
    policy = {"write_policy": "merge_by_key", "primary_key": "k.id", "version_field": "v"}
    use_plugin(
        project, sqlite_registry, {"Sqlite": {"path": "a.db"}}, columns={"v": kind}, **policy
    )
    rows = [(1, higher), (1, lower), (2, lower), (2, higher)]
    project.write("a.json", lines(*({"k": {"id": key}, "v": v} for key, v in rows)))
    project.sync()
    found = sql(project.root / "a.db", "SELECT k, v FROM t ORDER BY k")
    assert found == [('{"id":1}', str(higher)), ('{"id":2}', str(higher))]


def test_a_name_that_sqlite_reserves(project, sqlite_registry):
    use_plugin(
        project, sqlite_registry, {"Sqlite": {"path": "a.db"}}, source={"namespace": "sqlite_t"}
    )
    project.write("a.json", lines({"n": 1}))
    project.sync()
    assert sql(project.root / "a.db", "SELECT n FROM _sqlite_t") == [(1,)]

"""Variables that describe a sink are never ignored."""

import pytest

import sinks
from project import numbered


@pytest.fixture(autouse=True)
def two_rows(project):
    project.write("a.json", numbered(2))


def test_the_output_path_alone_chooses_the_file_sink(project, monkeypatch):
    monkeypatch.setenv("DATA_OUTPUT_PATH", "out")
    project.sync()
    assert sinks.File(project, None).rows() == [{"n": 0}, {"n": 1}]


@pytest.mark.parametrize(
    ("variable", "plugin"),
    [
        ("DATA_OUTPUT_S3_BUCKET", "S3"),
        ("DATA_OUTPUT_S3_PREFIX", "Athena"),
        ("SCHEMA_OUTPUT_GLUE_DATABASE_NAME", "Athena"),
        ("POSTGRES_DATABASE", "Postgres"),
        ("SNOWFLAKE_DATABASE", "Snowflake"),
    ],
)
def test_another_destination_needs_its_plugin_named(project, monkeypatch, variable, plugin):
    monkeypatch.setenv(variable, "acme")
    message = project.sync(status=1)["stderr"]
    assert f"{variable}: is set, but no sink is chosen" in message
    assert plugin in message.partition("Set DATA_OUTPUT_PLUGIN_NAME to ")[2]
    monkeypatch.setenv("DATA_OUTPUT_PLUGIN_NAME", "none")
    project.sync()
    assert project.query("SELECT count(*) FROM p.t") == [[2]]


def test_a_glue_database_is_not_ignored_beside_s3(project, monkeypatch):
    monkeypatch.setenv("DATA_OUTPUT_PLUGIN_NAME", "S3")
    monkeypatch.setenv("DATA_OUTPUT_S3_BUCKET", "acme")
    monkeypatch.setenv("SCHEMA_OUTPUT_GLUE_DATABASE_NAME", "bronze")
    assert "Set DATA_OUTPUT_PLUGIN_NAME to Athena" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize("block", [{}, {"output_dir": "${DATA_OUTPUT_PATH}"}])
def test_a_variable_that_serves_something_else_chooses_no_sink(project, monkeypatch, block):
    monkeypatch.setenv("DATA_OUTPUT_PATH", "dead")
    monkeypatch.setenv("POSTGRES_USER", "for another tool")
    sinks.attach(project, "deadletter_sink", {"File": block})
    project.sync()
    assert project.query("SELECT count(*) FROM p.t") == [[2]]

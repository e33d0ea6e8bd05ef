"""`skipprd init` and `skipprd metadata show`."""

import json

import pytest

from project import Project, lines


def rows(project):
    return [json.loads(row) for row in project.run("df", "--format", "jsonl").stdout.splitlines()]


@pytest.mark.parametrize("path", [".", "in", "in/", "in/a.json", "in/*.json", "*/a.json"])
@pytest.mark.parametrize("folder", ["My Data", "2026 100%41 ${x} #é"])
def test_the_config_works_at_once_and_reads_none_of_its_own_output(tmp_path, folder, path):
    project = Project(tmp_path / folder)
    project.config_file.unlink()
    project.write("a.json", lines({"n": 1}) + "{broken\n" + lines({"n": 2}))
    project.run("init", path)
    first = project.sync()
    assert (first["total_rows"], first["deadlettered"]) == (2, 1)
    assert project.sync()["read"] == 0
    assert sorted(row["n"] for row in rows(project) if "_loaded_at" in row) == [1, 2]
    assert list(project.root.glob("lake/**/*.parquet"))
    assert list(project.root.glob("deadletters/**/*.parquet"))


def test_output_avoids_folders_that_hold_the_users_files(project):
    project.config_file.unlink()
    for name in ("lake", "deadletters"):
        project.write(f"../{name}/a.json", lines({"n": 1}))
    project.run("init", ".", "--pipeline", "p")
    project.sync()
    assert sorted(row["_namespace"] for row in rows(project)) == ["deadletters", "lake"]


@pytest.mark.parametrize("name", ["skippr.yml", "skipprd.yaml"])
def test_it_never_overwrites_or_shadows_a_config(project, name):
    before = project.config_file.rename(project.root / name).read_bytes()
    assert f"{name}: already exists" in project.run("init", "in", status=1).stderr
    assert [file.read_bytes() for file in project.root.glob("*.y*ml")] == [before]


def test_a_config_above_is_left_alone(project):
    before = project.config_file.read_bytes()
    project.write("a.json", lines({"n": 1}))
    project.run("init", ".", folder="in")
    assert project.config_file.read_bytes() == before
    assert (project.root / "in/skippr.yml").exists()


def test_a_config_named_elsewhere_still_finds_the_files(project):
    project.config_file.unlink()
    project.write("a.json", lines({"n": 1}))
    project.run("init", "a.json", "--config", "../skippr.yml", folder="in")
    project.sync()
    assert project.query("SELECT n FROM a") == [[1]]
    assert (project.root / "lake").is_dir()


@pytest.mark.parametrize("path", ["missing", "missing/*.json", ""])
def test_a_missing_path_writes_nothing(project, path):
    project.config_file.unlink()
    assert "does not exist" in project.run("init", path, status=1).stderr
    assert not project.config_file.exists()


def test_metadata_show_prints_the_stored_schema(project):
    assert json.loads(project.run("metadata", "show").stdout)["namespaces"] == []
    project.write("a.json", lines({"é": 1, "at": {"x": 1.5}}))
    project.sync()
    shown = json.loads(project.run("metadata", "show", "--pipeline", "p").stdout)
    nested = [{"name": "x", "field_type": "double", "nullable": True}]
    fields = [
        {"name": "é", "field_type": "long", "nullable": True},
        {"name": "at", "field_type": "struct", "nullable": True, "fields": nested},
    ]
    assert shown["namespaces"] == [{"namespace": "t", "fields": fields}]

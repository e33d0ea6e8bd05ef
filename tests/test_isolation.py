"""A pipeline's files are kept from other users, and from the sources of other pipelines."""

import json
import os
import stat
from pathlib import Path

import pytest

from project import numbered


@pytest.fixture(autouse=True)
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_state_is_private_and_the_lake_is_not(project):
    project.configure(lake=True)
    project.write("a.json", numbered(3))
    project.sync()
    assert mode(project.state) == 0o700
    assert {mode(file) for file in project.warehouse.rglob("*.parquet")} == {0o644}

    project.state.chmod(0o755)
    project.sync()
    assert mode(project.state) == 0o700


def test_the_local_folder_of_shared_state_is_private(project, state):
    state.configure(project)
    project.write("a.json", numbered(3))
    project.sync()
    assert mode(project.state) == 0o700


@pytest.mark.parametrize(
    ("given", "made"),
    [(0o755, 0o700), (0o1777, 0o700), (0o770, 0o750), (0o2750, 0o2750), (0o777, 0o755)],
    ids=oct,
)
def test_those_who_share_data_dir_keep_their_access(project, given, made):
    data_dir = project.root / ".skippr"
    data_dir.mkdir()
    data_dir.chmod(given)
    project.write("a.json", numbered(3))
    project.sync()
    assert (mode(data_dir), mode(project.state)) == (given, made)


def test_a_query_spills_into_a_private_folder_and_removes_it(project, monkeypatch):
    scratch = project.root / "tmp"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    reader = project.session().reader("FROM range(1000000)")
    assert [mode(folder) for folder in scratch.iterdir()] == [0o700]
    [[spill]] = project.query("SELECT current_setting('temp_directory')")
    assert Path(spill).parent.parent == scratch
    reader.read_all()
    assert list(scratch.iterdir()) == []


def add_writer(project, source, sink, deadletter_sink):
    """Adds the pipeline `q`, and runs it."""
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["q"] = {"data_dir": "state"}
    blocks = {"data_source": source, "data_sink": sink, "deadletter_sink": deadletter_sink}
    for role, block in blocks.items():
        config.setdefault(f"{role}s", {})["q"] = block
        config["pipelines"]["q"][role] = f"{role}s.q"
    project.config_file.write_text(json.dumps(config))
    project.run("sync", "--once", "--pipeline", "q")


def rows_read_by_p(project):
    project.run("sync", "--once", "--pipeline", "p")
    return project.query("SELECT count(*) FROM p.t")[0][0]


def write_locally(project, sink):
    project.write("a.json", numbered(3))
    (project.root / ".q").mkdir()
    (project.root / ".q/a.json").write_text(numbered(20) + "{oops\n")
    source = {"File": {"path": ".q", "namespace": "t"}}
    add_writer(project, source, sink, {"File": {"output_dir": "dead"}})


def lake_in(folder):
    return {"SkipprLake": {"warehouse": folder.as_uri(), "catalog_table": "catalog"}}


@pytest.mark.parametrize("path", [".", "*"])
@pytest.mark.parametrize("is_lake", [False, True])
def test_a_source_passes_over_the_output_and_state_of_others(project, path, is_lake):
    project.configure(source={"path": path})
    folder = {"File": {"output_dir": "out"}}
    write_locally(project, lake_in(project.warehouse) if is_lake else folder)
    assert rows_read_by_p(project) == 3


@pytest.mark.parametrize("path", ["out", "out/", "out/t", "out/**/*.parquet", "ou*/t"])
def test_a_source_may_point_at_the_output_of_another(project, path):
    project.configure(source={"path": path})
    write_locally(project, {"File": {"output_dir": "out"}})
    assert rows_read_by_p(project) == 20


def test_a_warehouse_that_holds_the_inputs_too_is_not_read(project):
    project.warehouse = project.root / "in"
    project.configure(lake=True)
    theirs = {**lake_in(project.warehouse)["SkipprLake"], "table_namespace": "theirs"}
    write_locally(project, {"SkipprLake": theirs})
    assert rows_read_by_p(project) == 3


def write_to_bucket(project, bucket, prefix, sink):
    bucket.put("a.json", numbered(3))
    project.write("a.json", numbered(20) + "{oops\n")
    config = json.loads(project.config_file.read_text())
    own = {"s3_bucket": bucket.name, "s3_prefix": prefix, "namespace": "t"}
    source, config["data_sources"]["s"] = config["data_sources"]["s"], {"S3": own}
    project.config_file.write_text(json.dumps(config))
    add_writer(project, source, sink, {"S3": {"s3_bucket": bucket.name, "s3_prefix": "dead"}})


@pytest.mark.parametrize(("prefix", "rows"), [("", 3), ("out", 20), ("out/t/", 20)])
def test_the_same_holds_in_a_bucket(project, bucket, prefix, rows):
    write_to_bucket(project, bucket, prefix, {"S3": {"s3_bucket": bucket.name, "s3_prefix": "out"}})
    assert rows_read_by_p(project) == rows


@pytest.mark.usefixtures("moto_proxy")
def test_a_lake_is_passed_over_even_if_its_secret_is_not_set(project, bucket, monkeypatch):
    store = {"access_key_id": os.environ["AWS_ACCESS_KEY_ID"], "secret_access_key": "${Q_SECRET}"}
    lake = {"warehouse": f"s3://{bucket.name}/lake", "catalog_table": bucket.name}
    with monkeypatch.context() as patch:
        patch.setenv("Q_SECRET", os.environ["AWS_SECRET_ACCESS_KEY"])
        write_to_bucket(project, bucket, "", {"SkipprLake": {**lake, "object_store": store}})
    assert rows_read_by_p(project) == 3

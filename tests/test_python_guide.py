"""The examples that existing users' scripts follow, each run exactly as those users write it."""

import json
import subprocess

import pytest
import yaml

import skippr
from project import lines
from s3_server import Bucket

YAML = """\
skippr:
  workspace: bikehire
  skipprd_el_storage_mode: local

pipelines:
  bikehire:
    data_source: data_sources.sample

data_sources:
  sample:
    S3:
      s3_bucket: bucket
      s3_prefix: bike-hire
"""


@pytest.fixture(scope="module")
def rides(minio):
    bucket = Bucket(minio, "bucket")
    bucket.put("bike-hire/rides/1.json", lines({"id": 1, "km": 2.5}, {"id": 2, "km": 0.5}))
    bucket.put("bike-hire/rides/2.json", lines({"id": 3, "km": 4.0}))
    return bucket


@pytest.fixture(autouse=True)
def empty_folder(rides, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", rides.url)


@pytest.fixture
def config_file(tmp_path):
    return tmp_path / "skippr.yml"


def shell(script):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_session_in_python(config_file):
    config_file.write_text(YAML)
    cfg = skippr.Config.discover()
    s = skippr.Session(cfg.get_pipeline("bikehire"))
    assert s.doctor()["ok"]
    assert s.discover() == {"rides": {"id": "long", "km": "double"}}
    assert s.sync(once=True)["total_rows"] == 3
    assert sorted(s.df()["id"].to_pylist()) == [1, 2, 3]
    assert s.df("rides").sort_by("id") == s.df().sort_by("id")
    assert s.query("SELECT count(*) FROM bikehire.rides")[0].to_pylist() == [3]
    assert s.df("rides").to_pandas()["km"].sum() == 7
    assert s.df().schema.names == ["id", "km"]


def test_a_session_on_the_command_line(config_file):
    config_file.write_text(YAML)
    assert "listed 2 files" in shell("skipprd doctor")
    assert "rides" in shell("skipprd discover --pipeline bikehire --log")
    shell("skipprd sync --pipeline bikehire --once --log")
    table = json.loads(shell("skipprd df --pipeline bikehire"))
    assert table == {"header": ["id", "km"], "rows": [["1", "2.5"], ["2", "0.5"], ["3", "4.0"]]}
    assert "3" in shell('skipprd query --sql "SELECT count(*) FROM bikehire.rides"').split()


def test_building_the_config_in_python(config_file):
    from skippr import Config, DataSourceS3, LocalStorage, Pipeline

    cfg = Config().workspace("bikehire").storage(LocalStorage())
    src = cfg.data_source("sample", DataSourceS3(s3_bucket="bucket", s3_prefix="bike-hire"))
    bikehire = cfg.pipeline("bikehire", Pipeline(data_source=src))

    cfg.save("skippr.yml")
    assert list(skippr.Session(bikehire).discover()) == ["rides"]
    assert yaml.safe_load(config_file.read_text()) == yaml.safe_load(YAML)


def test_building_the_config_with_connect(config_file):
    shell(r"""skipprd --workspace bikehire --storage-mode local connect data-source s3 \
      --pipeline bikehire \
      --name sample \
      --s3-bucket bucket \
      --s3-prefix bike-hire""")
    assert "rides" in shell("skipprd discover --pipeline bikehire --log")
    assert yaml.safe_load(config_file.read_text()) == yaml.safe_load(YAML)

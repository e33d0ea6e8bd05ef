"""Fixtures and helpers for a project whose source is Kafka."""

import json

import pytest

import skippr
from kafka_cluster import run_broker, run_mock


@pytest.fixture(scope="module")
def mock():
    with run_mock() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with run_broker(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster


@pytest.fixture(params=["mock", pytest.param("broker", marks=pytest.mark.java)])
def kafka(request):
    return request.getfixturevalue(request.param)


def configure(project, cluster, topic, pipeline=None, **options):
    """Messages go to `p.t`, unless `namespace` is None."""
    project.configure(**{"deadletters": True, **(pipeline or {})})
    config = json.loads(project.config_file.read_text())
    block = {"brokers": cluster.brokers, "topic": topic, "namespace": "t", **options}
    config["data_sources"]["s"] = {"Kafka": {k: v for k, v in block.items() if v is not None}}
    project.config_file.write_text(json.dumps(config, indent=1))


def rows(project, sql):
    try:
        return project.session().query(sql).to_pylist()
    except skippr.ConfigError:  # There is no such table yet.
        return []


def deadletters(project):
    return {(d["source_uri"], d["offset_pos"]): d for d in project.deadletters()}


def stops(project, *phrases):
    """Checks that a sync fails with these words, and so does the next one."""
    for _ in range(2):
        stderr = " ".join(project.sync(status=1)["stderr"].split())
        assert all(phrase in stderr for phrase in phrases), stderr

"""`skippr.ray.sync` on a real cluster. tests/test_workers.py has the cases that need none."""

import json
import subprocess
import sys
import threading

import pytest

import skippr
import workloads
from lakes import fresh_name
from project import Project, numbered
from ray_cluster import run_ray
from service import eventually
from sinks import attach

FILES = 16


@pytest.fixture(scope="module")
def cluster(minio):
    with run_ray(AWS_ENDPOINT_URL=minio) as running:
        yield running


class Gate:
    """An `intercept` that holds up the reading of the second half of the files."""

    def __init__(self, project):
        self.project = project
        self.held = set()
        self.opened = threading.Event()

    def __call__(self, request):
        name = request.path.rpartition("/")[2]
        if (
            name.startswith("part-")
            and name >= f"part-{FILES // 2:05}"
            and self._is_past_the_sample()
        ):
            self.held.add(name)
            self.opened.wait()

    def _is_past_the_sample(self):
        return self.project.query("SHOW PIPELINE p")[0][3] > 0


@pytest.fixture
def gate(project, proxy):
    proxy.intercept = gate = Gate(project)
    yield gate
    gate.opened.set()


def read_from(project, bucket, proxy):
    block = {"s3_bucket": bucket.name, "s3_prefix": "in", "namespace": "t"}
    attach(project, "data_source", {"S3": {**block, "endpoint_url": proxy.url}})


def start(project, cluster, **options):
    return subprocess.Popen(
        cluster.driver(**options), cwd=project.root, stdout=subprocess.PIPE, text=True
    )


def counts_of(driver):
    output, _ = driver.communicate(timeout=600)
    assert driver.returncode == 0
    # Ray prints its news of the cluster there too.
    [counts] = [line for line in output.splitlines() if line.startswith('{"read"')]
    return json.loads(counts)


def both_nodes_are_held(gate, driver):
    assert driver.poll() is None
    return len(gate.held) >= 2


def test_a_node_killed_halfway_leaves_the_schema_and_rows_of_a_local_run(
    project, tmp_path_factory, request, cluster, bucket, proxy, gate
):
    rows = request.config.option.ray_rows
    local = Project(tmp_path_factory.mktemp("local"))
    workloads.generate("drift", rows, FILES, 1, local.root / "in")
    local.configure(lake=True)
    local.sync()
    bucket.put_all({f"in/{file.name}": file.read_bytes() for file in (local.root / "in").iterdir()})
    project.configure(lake=True)
    read_from(project, bucket, proxy)

    one_file = max(file.stat().st_size for file in (local.root / "in").iterdir())
    with start(project, cluster, task_bytes=one_file) as driver:
        try:
            eventually(lambda: both_nodes_are_held(gate, driver), seconds=600)
            cluster.kill_node()
            gate.opened.set()
            assert counts_of(driver)["total_rows"] == rows
        finally:
            driver.kill()
            cluster.add_node()

    ours, theirs = (each.iceberg().scan().to_arrow().sort_by("id") for each in (project, local))
    assert ours.schema.equals(theirs.schema)
    assert ours.equals(theirs)
    assert project.segments() == []
    project.run("verify")


def test_a_killed_driver_resumes_on_a_new_disk(
    project, tmp_path_factory, cluster, bucket, proxy, gate, moto_proxy, monkeypatch
):
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    size = 1000
    bucket.put_all(
        {f"in/part-{n:05}.json": numbered(size * (n + 1), size * n) for n in range(FILES)}
    )
    lake = {"warehouse": f"s3://{bucket.name}/lake", "catalog_table": fresh_name()}
    successor = Project(tmp_path_factory.mktemp("successor"))
    for each in (project, successor):
        each.configure(
            skippr={"skipprd_el_storage_mode": "s3", "skippr_s3_bucket": bucket.name},
            transform={"batch_order_fields": "n"},  # So that the nodes encode for the lake too.
        )
        read_from(each, bucket, proxy)
        attach(each, "data_sink", {"SkipprLake": lake})

    with start(project, cluster, task_bytes=20_000) as driver:
        try:
            eventually(lambda: both_nodes_are_held(gate, driver))
        finally:
            driver.kill()
    gate.opened.set()
    [[done]] = successor.query("SELECT count(*) FROM t")
    assert 0 < done <= size * FILES // 2

    with start(successor, cluster, task_bytes=20_000) as driver:
        assert counts_of(driver)["total_rows"] == size * FILES - done
    assert successor.query("SELECT list(n ORDER BY n) FROM t") == [[list(range(size * FILES))]]
    successor.run("verify")


def test_a_task_that_ray_cannot_run_fails_the_sync(project, cluster):
    project.write("a.json", numbered(3))
    broken = {"num_returns": 2}
    done = subprocess.run(
        cluster.driver(task_options=broken),
        cwd=project.root,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert "RetryableError: Ray could not run a task" in done.stderr
    assert project.sync()["total_rows"] == 3


def test_without_ray_it_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(skippr.ConfigError, match="pip install ray"):
        skippr.ray.sync(project.session())
    with pytest.raises(ValueError, match="task_bytes"):
        skippr.ray.sync(project.session(), task_bytes=0)

"""`skipprd status`, and the metrics of a continuous sync."""

import json
import re
import socket
import urllib.error
import urllib.request

import pytest

import web
from project import lines, numbered
from service import Service

NEVER_DUE = {"sync_frequency_seconds": 0, "buffer_threshold_seconds": 3600}


def status(project):
    return json.loads(project.run("status", "--output", "json").stdout)["pipelines"][0]


def add_pipeline(project, name, **settings):
    config = json.loads(project.config_file.read_text())
    config["pipelines"][name] = {"data_source": "data_sources.s", **settings}
    project.config_file.write_text(json.dumps(config))


def get(sync, path, method="GET"):
    origin = sync.until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\n", sync.stderr))[1]
    try:
        reply = urllib.request.urlopen(urllib.request.Request(origin + path, method=method))
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode()


def samples(sync):
    lines = get(sync, "/metrics")[1].splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def test_pipelines_that_never_ran_are_shown_and_get_no_folder(project):
    add_pipeline(project, "q")
    assert re.findall(r"^\w.*", project.run("status").stdout, re.MULTILINE) == [
        "p: idle",
        "q: idle",
    ]
    assert status(project) == {
        "pipeline": "p",
        "state": "idle",
        "backlog": {"rows": 0, "bytes": 0, "age_ms": 0},
        "lag": None,
        "lag_unit": None,
        "last_error": None,
        "runs": [],
    }
    assert not project.state.exists()


def test_runs_are_listed_with_their_counts_and_the_backlog_of_a_sink_that_is_down(project):
    project.configure(lake=True, max_deadletters=1)
    project.write("a.json", numbered(20) + "broken\n")
    project.warehouse.touch()
    project.sync(status=1)
    down = status(project)
    assert down["backlog"]["rows"] == 20
    assert down["backlog"]["bytes"] == project.segments()[0].stat().st_size
    assert down["backlog"]["age_ms"] > 0
    text = project.run("status").stdout
    assert re.search(r"backlog +20 rows .*\n +last error .*cannot deliver 20 rows", text)
    assert re.search(r"failed +sync --once: loaded 20 rows in .*; 1 deadletter; 1 error", text)

    project.warehouse.unlink()
    project.sync()
    mended = status(project)
    keys = ("outcome", "read", "total_rows", "deadlettered", "delivered", "errors")
    assert [[run[key] for key in keys] for run in mended["runs"]] == [
        ["succeeded", 0, 0, 0, 20, 0],
        ["failed", 21, 20, 1, 0, 1],
    ]
    assert (mended["backlog"]["rows"], mended["last_error"]) == (0, down["last_error"])


def test_a_running_sync_shows_its_progress_and_a_killed_one_shows_as_killed(project):
    project.configure(lake=True, **NEVER_DUE)
    with Service(project) as sync:
        for count in (1, 2):
            project.write(f"{count}.json", numbered(1))
            sync.until(lambda n=count: [run["read"] for run in status(project)["runs"]] == [n])
        sync.until(lambda: status(project)["backlog"]["rows"] == 2)
        assert project.segments() == []
        project.sync(status=1)
        assert f"p: running (process {sync.process.pid})" in project.run("status").stdout
    after = status(project)
    assert after["state"] == "failed"
    assert [run["outcome"] for run in after["runs"]] == ["failed", "killed"]


def test_a_running_sync_shows_what_became_of_its_records(project):
    def counts():
        runs = status(project)["runs"]
        return [[run[key] for key in ("total_rows", "deadlettered", "filtered")] for run in runs]

    def counters():
        name = 'skippr_records_total{{pipeline="p",outcome="{}"}}'
        found = samples(sync)
        return [found.get(name.format(word)) for word in ("committed", "deadlettered", "filtered")]

    batch = lines({"items": [{"n": 1}, {"n": 2}, {"n": 3}, 4, 5]}, {"items": []})
    project.configure(deadletters=True, transform={"record_field_path": "items"}, **NEVER_DUE)
    with Service(project, "--metrics-address", "127.0.0.1:0") as sync:
        project.write("a.json", batch)
        sync.until(lambda: counts() == [[3, 2, 1]])
        assert "sync: loaded 3 rows; 2 deadletters; 1 filtered\n" in project.run("status").stdout
        project.query("DISABLE PIPELINE p")
        project.query("ENABLE PIPELINE p")
        project.write("b.json", batch)
        sync.until(lambda: counters() == [6, 4, 2])
    assert counts() == [[6, 4, 2]]


def test_no_secret_reaches_the_run_records_status_or_the_metrics(project, postgres, monkeypatch):
    def has_errors(name):
        return samples(sync).get(f'skippr_errors_total{{pipeline="{name}"}}')

    monkeypatch.setenv("SECRET", "s3cret")
    project.write("a.json", numbered(1))
    with web.Api() as api, web.Api() as catalog:
        api.play(web.Reply("s3cret is wrong", status=403))
        catalog.play(web.Reply({"error": {"message": "s3cret is wrong"}}, status=401))
        url = api.url.replace("//", "//me:${SECRET}@") + "/${SECRET}?key=${SECRET}"
        sources = {
            "api": {"HttpClient": {"url": url, "headers": {"X-Key": "${SECRET}"}}},
            "misplaced": {"HttpServer": {"listen_address": "${SECRET}"}},
            "mistyped": {"File": {"path": "in", "batch_size_seconds": "${SECRET}"}},
        }
        sinks = {
            "database": {"Postgres": {**postgres.block, "password": "${SECRET}"}},
            "catalog": {"Iceberg": {"uri": catalog.url, "token": "${SECRET}"}},
        }
        config = json.loads(project.config_file.read_text())
        config["pipelines"] = {name: {"data_source": name} for name in sources}
        config["pipelines"] |= {name: {"data_source": "s", "data_sink": name} for name in sinks}
        for name, pipeline in config["pipelines"].items():
            pipeline["buffer_threshold_seconds"] = 0
            (project.state.parent / name).mkdir(parents=True)
        config["data_sources"] |= sources
        project.config_file.write_text(json.dumps({**config, "data_sinks": sinks}))
        with Service(project, "--metrics-address", "127.0.0.1:0") as sync:
            sync.until(lambda: all(map(has_errors, config["pipelines"])))
            shown = [get(sync, "/metrics")[1], get(sync, "/health")[1]]

    shown += [project.run("status", *form).stdout for form in ([], ["--output", "json"])]
    assert all(pipeline["last_error"] for pipeline in json.loads(shown[-1])["pipelines"])
    shown += [path.read_text() for path in project.state.parent.glob("*/runs/*")]
    assert [text for text in shown if "s3cret" in text] == []


def test_only_the_last_runs_are_kept_and_a_damaged_record_is_passed_over(project):
    session = project.session()
    for count in range(13):
        session.write([{"n": 1}] * count)
    assert [run["read"] for run in status(project)["runs"]] == list(range(12, 2, -1))
    max((project.state / "runs").glob("*.json")).write_text("")
    assert [run["read"] for run in status(project)["runs"]] == list(range(11, 2, -1))


def test_a_run_that_cannot_be_recorded_still_loads(project):
    project.state.mkdir(parents=True)
    (project.state / "runs").touch()
    project.write("a.json", numbered(1))
    done = project.sync()
    assert done["total_rows"] == 1
    assert done["stderr"].count("cannot record this run") == 1


def test_a_failure_of_the_config_is_recorded_and_status_needs_no_connector(project):
    project.sync()
    project.configure(source={"path": "${SKIPPR_TEST_UNSET}"})
    project.sync(status=1)
    assert "SKIPPR_TEST_UNSET" in status(project)["last_error"]["error"]


def test_metrics_follow_every_pipeline_of_a_sync(project):
    project.configure(lake=True, skippr={"metrics_address": "127.0.0.1:0"}, **NEVER_DUE)
    add_pipeline(project, "é, {q}")
    with Service(project) as sync:
        assert get(sync, "/health") == (200, "ok\n")
        project.write("a.json", numbered(3))
        sync.until(lambda: samples(sync).get('skippr_rows_total{pipeline="p",namespace="t"}') == 3)
        project.write("b.json.gz", b"\x1f\x8b\x08 not quite")
        sync.until(lambda: samples(sync).get('skippr_errors_total{pipeline="p"}'))
        assert samples(sync)['skippr_up{pipeline="p"}'] == 1
        assert samples(sync)['skippr_up{pipeline="é, {q}"}'] == 1
        assert get(sync, "/metrics")[1].count("# TYPE skippr_up gauge\n") == 1
        assert [get(sync, "/")[0], get(sync, "/health", "DELETE")[0]] == [404, 405]
        sync.stop()


def test_health_fails_once_a_pipeline_has_stopped(project):
    add_pipeline(project, "bad", write_policy="merge_by_key")
    with Service(project, "--metrics-address", "127.0.0.1:0") as sync:
        sync.until(lambda: get(sync, "/health") == (503, "bad has stopped\n"))
        assert samples(sync)['skippr_up{pipeline="bad"}'] == 0
        assert samples(sync)['skippr_up{pipeline="p"}'] == 1


@pytest.mark.parametrize(
    ("address", "fault"), [("9464", "not an IP address and a port"), (None, "cannot listen")]
)
def test_an_address_that_cannot_be_served_fails_the_sync(project, address, fault):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = address or f"127.0.0.1:{taken.getsockname()[1]}"
        stderr = project.run("sync", "--metrics-address", address, status=1).stderr
    assert "metrics_address" in stderr
    assert fault in stderr
    assert not project.state.exists()

"""Publishing, fetching, pinning and loading plugins, and what Skippr does when one misbehaves."""

import functools
import hashlib
import http.server
import json
import shutil
import threading

import pytest
import yaml

import skippr
from plugin_builds import build_probe, use_plugin
from project import lines


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    @functools.cache
    def build(**macros):
        return build_probe(tmp_path_factory.mktemp("probe") / "probe.so", **macros)

    return build


class Site:
    """A project, and beside it a registry that starts with Probe 1.0.0."""

    def __init__(self, project, probe):
        self.project, self.probe = project, probe
        self.registry = project.root / "registry"
        self.index = self.registry / "probe/index.json"
        self.url = self.registry.as_uri()
        self.log = project.root / "probe.log"
        self.publish()
        self.use()

    def publish(self, status=0, **macros):
        library = self.probe(**macros)
        return self.project.run("plugin", "publish", library, self.registry, status=status).stderr

    def use(self, **options):
        use_plugin(self.project, self.url, {"Probe": options})

    def notes(self):
        """What the plugin has noted since the last call."""
        notes = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return notes

    def release_run(self):
        self.notes()
        self.project.sync()
        return self.notes()[0].removeprefix("loaded ")

    def refusal(self):
        """The error of a sync that runs none of the plugin's code."""
        self.notes()
        stderr = self.project.sync(status=1)["stderr"]
        assert not self.notes()
        return stderr

    def edit_release(self, **fields):
        index = json.loads(self.index.read_text())
        index["releases"][0] |= fields
        self.index.write_text(json.dumps(index))

    def cached(self):
        return list((self.project.root / ".skippr/.plugins").rglob("*.so"))


@pytest.fixture
def site(project, probe, monkeypatch):
    monkeypatch.setenv("PROBE_LOG", str(project.root / "probe.log"))
    return Site(project, probe)


@pytest.fixture
def web(site):
    """Serves the site's registry, and lists the paths asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=site.project.root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        site.url = f"http://127.0.0.1:{server.server_port}/registry"
        site.use()
        yield asked
        server.shutdown()


def test_a_published_release_never_changes(site):
    before = site.index.read_bytes()
    assert "already published" in site.publish()
    assert "never changes" in site.publish(status=1, SECRET="token")
    assert site.index.read_bytes() == before
    library = (site.registry / "probe/1.0.0/linux-x86_64.so").read_bytes()
    assert library == site.probe().read_bytes()
    assert json.loads(before)["releases"][0]["sha256"] == hashlib.sha256(library).hexdigest()


@pytest.mark.parametrize(
    ("macros", "message"),
    [
        ({"ABI": 99}, "built for plugin ABI 99, but this Skippr has ABI 1"),
        ({"NAME": "../Up"}, "cannot be called '../Up'"),
        ({"VERSION": "../1.0"}, "cannot have the version"),
        ({"VERSION": "1.00.0"}, "cannot have the version"),
        ({"SECRET": "pin"}, "The name of a secret"),
        ({"SECRET": "fault"}, "each name once"),
    ],
)
def test_publish_refuses_a_bad_declaration(site, macros, message):
    site.publish()
    before = sorted(site.project.root.rglob("*"))
    assert message in site.publish(status=1, **macros)
    assert sorted(site.project.root.rglob("*")) == before


def test_publish_refuses_what_is_no_library(project):
    for name, message in [("skippr.yml", "cannot be loaded"), ("absent.so", "does not exist")]:
        assert message in project.run("plugin", "publish", name, "registry", status=1).stderr


def test_a_plugin_is_fetched_once_and_then_works_offline(site, web):
    assert site.release_run() == site.release_run() == "1.0.0"
    assert web == ["/registry/probe/index.json", "/registry/probe/1.0.0/linux-x86_64.so"]
    shutil.rmtree(site.registry)
    site.use(version="1.0.0")
    assert site.release_run() == "1.0.0"
    assert len(web) == 2


def test_the_release_changes_only_with_the_pin(site):
    site.publish(VERSION="1.10.0")
    site.publish(VERSION="1.9.0")
    assert "takes Probe 1.10.0" in site.project.sync()["stderr"]
    site.publish(VERSION="2.0.0")
    assert site.release_run() == "1.10.0"
    site.cached()[0].unlink()
    assert site.release_run() == "1.10.0"
    use_plugin(site.project, site.url, {"Probe": None, "version": "1.9.0"})
    assert site.release_run() == "1.9.0"
    site.use()
    assert site.release_run() == "1.9.0"


def test_a_pin_that_cannot_be_met_lists_what_there_is(site):
    site.publish(VERSION="2.0.0")
    site.use(version="3.0.0")
    assert "it has 2.0.0, 1.0.0" in site.refusal()
    site.edit_release(abi=2)
    site.use(version="1.0.0")
    assert "it has 2.0.0, 1.0.0 (linux-x86_64, ABI 2)" in site.refusal()
    site.use(version="../../1.0.0")
    assert "Probe.version: is not a version" in site.refusal()
    use_plugin(site.project, site.url, {"Probe": {"version": "2.0.0"}, "version": "1.0.0"})
    assert "differs from the version" in site.refusal()


def test_a_download_must_match_the_index(site):
    shutil.copy(site.probe(VERSION="2.0.0"), site.registry / "probe/1.0.0/linux-x86_64.so")
    assert "does not have the SHA-256" in site.refusal()
    assert not site.cached()
    site.edit_release(sha256=hashlib.sha256(site.probe(VERSION="2.0.0").read_bytes()).hexdigest())
    assert "release 1.0.0 calls itself Probe 2.0.0" in site.project.sync(status=1)["stderr"]


def test_a_bad_index_is_named(site):
    site.edit_release(version="../1.0.0")
    assert "probe/index.json: is not an index" in site.refusal()
    site.index.write_text("<html>")
    assert "probe/index.json: is not an index" in site.refusal()


def test_a_damaged_cache_is_mended_with_the_same_bytes_or_not_at_all(site):
    site.project.sync()
    (cached,) = site.cached()
    cached.write_bytes(site.probe(VERSION="2.0.0").read_bytes())
    assert site.release_run() == "1.0.0"
    cached.write_bytes(site.probe(VERSION="2.0.0").read_bytes())
    site.edit_release(sha256="0" * 64)
    assert "not the one that was fetched before" in site.refusal()


def test_an_unknown_name_gets_the_nearest(site, web):
    use_plugin(site.project, site.url, {"SkiprLake": {}})
    assert "Did you mean 'SkipprLake'" in site.refusal()
    for registry, name in [(None, "SkiprLake"), (site.url, "Skipprlake"), (site.url, "../Probe")]:
        use_plugin(site.project, registry, {name: {}})
        assert f"unknown plugin '{name}'" in site.refusal()
    assert web == ["/registry/skiprlake/index.json"]


def test_errors_keep_a_registry_password_to_themselves(site, web, monkeypatch):
    monkeypatch.setenv("REGISTRY", site.url.replace("//", "//me:hunter2@"))
    use_plugin(site.project, "${REGISTRY}", {"Probe": {"version": "3.0.0"}})
    stderr = site.refusal()
    assert "the registry ${REGISTRY}/ has no release 3.0.0" in stderr
    assert "hunter2" not in stderr
    use_plugin(site.project, site.url.replace("//", "//me:hunter2@"), {"Probe": {}})
    stderr = site.refusal()
    assert "plugin_registry: holds a password" in stderr
    assert "hunter2" not in stderr
    use_plugin(site.project, "registry", {"Probe": {}})
    assert "plugin_registry: is not the URL of a folder" in site.refusal()


def test_editing_and_querying_run_no_plugin_and_fetch_nothing(site, web):
    site.notes()
    site.project.run("connect", "data-sink", "probe", "--db-password", "${PW}", "--version=1.0.0")
    config = skippr.Config.load(site.project.config_file)
    config.data_sink("x", skippr.DataSinkPlugin("Probe", db_password=skippr.EnvRef("HOME")))
    config.save()
    block = yaml.safe_load(site.project.config_file.read_text())["data_sinks"]["x"]
    assert block == {"Probe": {"db_password": "${HOME}", "version": "1.0.0"}}
    assert site.project.query("SELECT 1") == [[1]]
    assert (web, site.notes()) == ([], [])


def test_a_secret_cannot_be_saved(site):
    done = site.project.run("connect", "data-sink", "probe", "--db-password", "hunter2", status=1)
    config = skippr.Config.load(site.project.config_file)
    sink = skippr.DataSinkPlugin("Probe", db_password="hunter2")
    with pytest.raises(skippr.ConfigError, match="is a secret") as raised:
        config.data_sink("x", sink)
    seen = done.stderr + str(raised.value) + repr(sink) + site.project.config_file.read_text()
    assert "is a secret" in done.stderr
    assert "hunter2" not in seen


def test_connect_needs_a_registry_and_keeps_paths_leading_where_they_did(project):
    command = ("connect", "data-sink", "click-house", "--spool-dir", "spool")
    assert "there is no data-sink" in project.run(*command, status=2).stderr
    project.run(*command, "--plugin-registry", "file:///absent", folder="in")
    project.run("connect", "data-sink", "clickhouse", "--host", "h")
    block = yaml.safe_load(project.config_file.read_text())["data_sinks"]["p"]
    assert block == {"ClickHouse": {"spool_dir": "in/spool", "host": "h"}}


def test_options_and_policies_are_those_that_the_plugin_declares(site):
    site.use(falt="none")
    stderr = site.project.sync(status=1)["stderr"]
    assert "unknown key 'falt'" in stderr.partition("skippr.yml:")[2]
    assert "Did you mean 'fault'" in stderr
    site.project.write("a.json", lines({"n": 1}))
    use_plugin(site.project, site.url, {"Probe": {}}, write_policy="replace_table")
    assert "replace_table" in site.project.sync(status=1)["stderr"]
    assert not site.project.state.exists()


def test_rows_keep_their_arrow_types(site):
    site.project.write("a.json", lines({"n": 1, "at": "2031-03-04T09:00:00Z", "s": {"x": 1}}))
    site.notes()
    assert site.project.sync()["delivered"] == 1
    assert site.notes()[1:] == ["long l", "timestamptz tsu:UTC", "struct +s"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("refuse", "Probe: ${PW} was refused\\x1b[0m"),
        ("mute", "Probe failed without saying why"),
        ("forget", "Probe did not store the batch's marker"),
        ("skip_rows", "Probe reported success without reading every row"),
    ],
)
def test_rows_wait_when_a_plugin_fails(site, monkeypatch, fault, message):
    monkeypatch.setenv("PW", "hunter2")
    site.project.write("a.json", lines({"n": 1}))
    site.use(fault=fault, db_password="${PW}")
    failed = site.project.sync(status=1)
    assert message in failed["stderr"]
    assert failed["pending"] == 1
    assert ("Ask for another." in failed["stderr"]) == (fault == "refuse")
    site.use()
    assert site.project.sync()["delivered"] == 1

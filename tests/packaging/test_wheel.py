"""Installs Skippr as a user would, takes the toolchain away, and loads and queries real data."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from skippr_dev import pins
from skippr_dev.cmake import build_variables
from skippr_dev.environment import without_cloud
from skippr_dev.places import ROOT, cache_folder
from skippr_dev.process import clean_variables, exclusive
from skippr_dev.toolchain import conda_environment

pytestmark = pytest.mark.wheel

# Each version and each route at least once. A build takes too long to try every pair.
INSTALLS = [("3.10", "folder"), ("3.11", "git"), ("3.12", "wheel"), ("3.13", "folder")]
SQL = "SELECT count(*) AS n, sum(id)::BIGINT AS total, max(station.name) AS last FROM rides"
ANSWER = {"n": 1000, "total": 499500, "last": "Zürich 999"}


@dataclass
class Venv:
    folder: Path
    variables: dict = field(repr=False)  # Keeps the environment out of failure reports.

    def run(self, program, *arguments, cwd=None, variables=None):
        done = subprocess.run(
            [self.folder / "bin" / program, *arguments],
            env=self.variables | (variables or {}),
            cwd=cwd or self.folder,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository whose one commit holds the working tree, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def own_cache():
    """A second toolchain cache, which can be moved without harm to pytest or another build."""
    folder = cache_folder() / "wheel-test"
    with exclusive(folder):
        yield folder


@contextmanager
def moved_away(folder):
    elsewhere = folder.with_name(f"{folder.name}-moved")
    shutil.rmtree(elsewhere, ignore_errors=True)  # Left by a run that was killed.
    folder.rename(elsewhere)
    try:
        yield
    finally:
        elsewhere.rename(folder)


def requirement(route, checkout, venv, variables):
    if route == "wheel":
        return venv.run("python", checkout / "dev", "wheel", variables=variables).splitlines()[-1]
    return {"folder": ".", "git": f"git+{checkout.as_uri()}"}[route]


def peers(version):
    """The pinned releases where they support this Python, and otherwise the newest that do."""
    names = ["pyarrow", "pandas", "duckdb"]
    if version in ("3.10", "3.11"):
        return names
    return [pin for pin in pins.read("pypi.lock") if pin.partition("==")[0] in names]


@pytest.fixture(scope="module", params=INSTALLS, ids="-".join)
def venv(request, checkout, own_cache, tmp_path_factory):
    version, route = request.param
    folder = tmp_path_factory.mktemp("user") / "a venv"
    python = conda_environment(f"python-{version}") / "bin/python"
    subprocess.run([python, "-m", "venv", folder], env=clean_variables(), check=True)

    # No program of the dev environment may help; micromamba stays out too, as most users lack it.
    variables = {k: v for k, v in clean_variables().items() if not k.startswith("SKIPPR_")}
    variables["PATH"] = os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])
    building = {"SKIPPR_CACHE_DIR": str(own_cache), "CCACHE_DIR": build_variables()["CCACHE_DIR"]}
    with without_cloud(variables) as offline:
        venv = Venv(folder, offline)
        wanted = [requirement(route, checkout, venv, building), *peers(version)]
        venv.run("pip", "install", "--no-compile", *wanted, cwd=checkout, variables=building)
        with moved_away(own_cache), moved_away(checkout):
            yield venv
    shutil.rmtree(folder)


@pytest.fixture
def project(tmp_path):
    rides = ({"id": id, "station": {"name": f"Zürich {id}"}} for id in range(ANSWER["n"]))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/rides.jsonl").write_text("".join(f"{json.dumps(ride)}\n" for ride in rides))
    lake = {
        "warehouse": (tmp_path / "lake").as_uri(),
        "catalog_table": "catalog",
        "object_store": {"type": "file"},
    }
    config = {
        "pipelines": {"p": {"data_source": "data_sources.s", "data_sink": "data_sinks.l"}},
        "data_sources": {"s": {"File": {"path": str(tmp_path / "in"), "namespace": "rides"}}},
        "data_sinks": {"l": {"SkipprLake": lake}},
    }
    (tmp_path / "skippr.yml").write_text(json.dumps(config))
    return tmp_path


def test_the_command_syncs_and_queries(venv, project):
    venv.run("skipprd", "sync", "--once", cwd=project)
    assert list((project / "lake").rglob("*.parquet"))
    answer = venv.run("skipprd", "query", "--sql", SQL, "--format", "jsonl", cwd=project)
    assert json.loads(answer) == ANSWER


@pytest.mark.parametrize(
    "imports", ["skippr, pyarrow, pandas, duckdb", "duckdb, pandas, pyarrow, skippr"]
)
def test_the_module_works_beside_its_peers(venv, project, imports):
    script = f"""
import {imports}
import json, pathlib, pyarrow.parquet

session = skippr.Session(skippr.Config.discover().get_pipeline("p"))
session.sync(once=True)
rides = session.df()
files = [str(file) for file in pathlib.Path("lake").rglob("*.parquet")]
print(json.dumps({{
    "skippr": session.query({SQL!r}).to_pylist()[0],
    "duckdb": duckdb.sql({SQL!r}).df().to_dict("records")[0],
    "pandas": int(rides.to_pandas()["id"].sum()),
    "pyarrow": sum(pyarrow.parquet.ParquetFile(file).read().num_rows for file in files),
}}))
"""
    assert json.loads(venv.run("python", "-c", script, cwd=project)) == {
        "skippr": ANSWER,
        "duckdb": ANSWER,
        "pandas": ANSWER["total"],
        "pyarrow": ANSWER["n"],
    }


def test_a_lake_on_s3_is_read_beside_duckdbs_own_package(venv, project, bucket, moto):
    config = json.loads((project / "skippr.yml").read_text())
    config["data_sinks"]["l"]["SkipprLake"] = {
        "warehouse": f"s3://{bucket.name}/lake",
        "catalog_table": bucket.name,
        "region": "us-east-1",
    }
    (project / "skippr.yml").write_text(json.dumps(config))
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "no_proxy")
    variables = {name: os.environ[name] for name in names} | {"AWS_ENDPOINT_URL_DYNAMODB": moto}
    script = f"""
import duckdb, json, skippr
session = skippr.Session(skippr.Config.discover().get_pipeline("p"))
session.sync(once=True)
print(json.dumps(session.query({SQL!r}).to_pylist()[0]))
"""
    assert json.loads(venv.run("python", "-c", script, cwd=project, variables=variables)) == ANSWER


def test_librdkafka_is_found_and_starts(venv, project):
    config = json.loads((project / "skippr.yml").read_text())
    # The mock broker takes the place of `brokers`, and with no controller it never answers.
    mock = {"brokers": "127.0.0.1:0", "topic": "t", "properties": {"test.mock.num.brokers": "1"}}
    config["data_sources"]["s"] = {"Kafka": {**mock, "idle_timeout_seconds": 1}}
    (project / "skippr.yml").write_text(json.dumps(config))
    script = """
import pyarrow, skippr
print(skippr.Session(skippr.Config.discover().get_pipeline("p")).doctor())
"""
    assert "no answer came from Kafka" in venv.run("python", "-c", script, cwd=project)


def test_only_glibc_and_the_unwinder_come_from_the_system(venv):
    (package,) = venv.folder.glob("lib/python3.??/site-packages/skippr")
    (extension,) = package.glob("_native.*.so")
    engine = package / "_engine"
    opened = ("libduckdb-skippr.so", "httpfs.duckdb_extension", "librdkafka-skippr.so")
    for binary in (extension, engine / "skipprd", *(engine / name for name in opened)):
        lines = subprocess.check_output(["ldd", binary], text=True).splitlines()
        outside = {line.split()[0] for line in lines if "=>" in line and str(package) not in line}
        assert "libc.so.6" in outside
        assert {name.partition(".so")[0] for name in outside} <= {
            *("libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil", "libgcc_s")
        }


def test_the_licences_of_what_it_includes_come_along(venv):
    (licenses,) = venv.folder.glob("lib/python3.??/site-packages/skippr-*.dist-info/licenses")
    index = (licenses / "README").read_text()
    # Linked, opened by name, and compiled in.
    for name, words in {
        "libarrow/NOTICE.txt": "The Apache Software Foundation",
        "libstdcxx/GPL-3.0.txt": "GNU GENERAL PUBLIC LICENSE",
        "libstdcxx/RUNTIME.LIBRARY.EXCEPTION": "GCC RUNTIME LIBRARY EXCEPTION",
        "libduckdb/LICENSE": "DuckDB Foundation",
        "duckdb-extension-httpfs/LICENSE": "Permission is hereby granted",
        "nanobind/LICENSE": "Wenzel Jakob",
    }.items():
        assert words in (licenses / name).read_text()
        assert f"\n{Path(name).parent} " in index
    assert not (licenses / "cmake").exists()


def test_type_checkers_find_the_types(venv):
    (package,) = venv.folder.glob("lib/python3.??/site-packages/skippr")
    assert (package / "py.typed").exists()
    assert list(package.glob("*.pyi"))


def test_signals_reach_the_native_program(venv):
    # With its output already full, the program stays until it is signalled.
    unread, full = os.pipe2(os.O_NONBLOCK)
    with suppress(BlockingIOError):
        while os.write(full, bytes(4096)):
            pass
    os.set_blocking(full, True)
    command = [venv.folder / "bin/skipprd", "--help"]
    with subprocess.Popen(command, stdout=full, env=venv.variables) as process:
        running, give_up = Path(f"/proc/{process.pid}/exe"), time.monotonic() + 60
        try:
            while running.readlink().name != "skipprd":
                assert time.monotonic() < give_up, "the launcher did not replace itself"
                time.sleep(0.01)
        finally:
            process.kill()
    os.close(unread)
    os.close(full)
    assert process.returncode == -signal.SIGKILL

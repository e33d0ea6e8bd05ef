import hashlib
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skippr_dev import pins
from skippr_dev.cache import provision
from skippr_dev.places import PINS, ROOT
from skippr_dev.process import DevError
from skippr_dev.rattler_runner import unpack_from_index
from skippr_dev.toolchain import conda_environment

WHEEL = "some_tool-1.0-py3-none-any.whl"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPPR_CACHE_DIR", str(tmp_path))


@pytest.mark.usefixtures("empty_cache")
def test_an_interrupted_install_starts_again_from_nothing():
    def interrupted(folder, lock):
        (folder / "half").mkdir(parents=True)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        provision("tool", "1", interrupted)
    folder = provision("tool", "1", lambda folder, lock: (folder / "whole").mkdir(parents=True))
    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


@pytest.mark.usefixtures("empty_cache")
def test_concurrent_users_share_one_install(monkeypatch):
    installs, waiting = [], threading.Event()
    monkeypatch.setattr("skippr_dev.process.say", lambda message: waiting.set())

    def install(folder, lock):
        assert waiting.wait(60), "the other user did not wait for the lock"
        folder.mkdir()
        installs.append(folder)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: provision("tool", "1", install), range(2))
    assert installs == [first] == [second]


@pytest.fixture
def index(tmp_path):
    """Serves a package index with one wheel; yields its URL and the wheel's hash."""
    with zipfile.ZipFile(tmp_path / WHEEL, "w") as wheel:
        wheel.writestr("some_tool/__init__.py", "")
    sha256 = hashlib.sha256((tmp_path / WHEEL).read_bytes()).hexdigest()
    page = tmp_path / "simple/some-tool/index.html"
    page.parent.mkdir(parents=True)
    page.write_text(f'<a href="../../{WHEEL}#sha256={sha256}">{WHEEL}</a>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/simple", sha256
        server.shutdown()


def test_a_wheel_is_fetched_without_pip(index, tmp_path):
    url, sha256 = index
    unpack_from_index(url, WHEEL, sha256, tmp_path / "out")
    assert (tmp_path / "out/some_tool/__init__.py").exists()


@pytest.mark.parametrize(
    ("wheel", "message"),
    [
        (WHEEL, "pinned checksum"),
        ("some_tool-2.0-py3-none-any.whl", "does not list"),
        ("other-1.0-py3-none-any.whl", "cannot download"),
    ],
)
def test_a_wrong_or_missing_wheel_is_refused(index, tmp_path, wheel, message):
    with pytest.raises(DevError, match=message):
        unpack_from_index(index[0], wheel, "0" * 64, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", sorted(file.stem for file in PINS.glob("*.in")))
def test_each_lock_pins_all_that_is_asked_for(name):
    exact = r"([\w.-]+)==[\w.]+" if name.startswith("pypi") else r"([\w.-]+)=[\w.]+=\w+"
    pinned = {re.fullmatch(exact, pin)[1] for pin in pins.read(f"{name}.lock")}
    pinned = {
        package.lower().replace("_", "-") if "pypi" in name else package for package in pinned
    }
    assert {re.match(r"[\w.-]+", line)[0] for line in pins.read(f"{name}.in")} <= pinned


@pytest.mark.parametrize("name", ["build", "tools"])
def test_an_environment_holds_exactly_its_pins(name):
    records = (conda_environment(name) / "conda-meta").glob("*.json")
    installed = {"=".join(record.stem.rsplit("-", 2)) for record in records}
    assert installed == set(pins.read(f"{name}.lock"))


@pytest.mark.parametrize("folder", [ROOT, ROOT / "tests"])
def test_our_packaging_folders_do_not_hide_the_library(folder):
    script = "import packaging.version; print(packaging.__file__)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert "site-packages" in found


def test_the_dev_python_uses_the_toolchains_libstdcxx_even_after_pyarrow():
    script = "import pyarrow; print(open('/proc/self/maps').read())"
    mapped = subprocess.check_output([sys.executable, "-c", script], text=True)
    (library,) = set(re.findall(r"/.*/libstdc\+\+\.so", mapped))
    assert library == f"{conda_environment('build')}/lib/libstdc++.so"

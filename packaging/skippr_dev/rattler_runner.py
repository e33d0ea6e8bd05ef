"""Fetches py-rattler, which stands in for conda, and runs rattler_main.py with it."""

import hashlib
import importlib.metadata
import importlib.util
import io
import os
import re
import sys
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import urljoin

from skippr_dev.cache import provision
from skippr_dev.places import PACKAGING
from skippr_dev.process import DevError, run

VERSION = "0.30.0"
REQUIREMENT = f"py-rattler=={VERSION}"
WHEEL = f"py_rattler-{VERSION}-cp310-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
WHEEL_SHA256 = "01f325df4a174af9f7ebdc286f2c8dcda71f9719d2c3a96c8d6768aa76714a6d"


def call(arguments: list[str], *, holding: int | None = None) -> str:
    """Runs rattler_main.py under this interpreter and returns what it prints."""
    folders = [PACKAGING] if _installed() else [PACKAGING, provision("rattler", VERSION, _fetch)]
    # pip hands a build backend its requirements through PYTHONPATH.
    search_path = filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}
    command = [sys.executable, "-m", "skippr_dev.rattler_main", *arguments]
    return run(command, variables, capture=True, holding=holding)


def _installed() -> bool:
    try:
        return importlib.metadata.version("py-rattler") == VERSION
    except importlib.metadata.PackageNotFoundError:
        return False


def _fetch(folder: Path, lock: int) -> None:
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        variables = os.environ | {"PIP_ROOT_USER_ACTION": "ignore", "PIP_REQUIRE_VIRTUALENV": "0"}
        run([*pip, "--target", folder, REQUIREMENT], variables, holding=lock)
    else:  # Debian and Ubuntu ship Python without pip.
        index = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple")
        unpack_from_index(index, WHEEL, WHEEL_SHA256, folder)


def unpack_from_index(index: str, wheel: str, sha256: str, folder: Path) -> None:
    """Unpacks the named wheel from a PEP 503 package index, if its hash is the pinned one."""
    project = wheel.partition("-")[0].replace("_", "-")
    page = f"{index.rstrip('/')}/{project}/"
    cure = "install pip or micromamba, and try again"
    try:
        with urllib.request.urlopen(page, timeout=60) as listing:
            link = re.search(f'href="([^"#]*{re.escape(wheel)})["#]', listing.read().decode())
        if not link:
            raise DevError(f"the package index does not list {wheel}; {cure}")
        with urllib.request.urlopen(urljoin(page, link[1]), timeout=60) as download:
            content = download.read()
    except OSError as error:
        raise DevError(f"cannot download {wheel}: {error}; {cure}") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DevError(f"{wheel} does not have its pinned checksum; {cure}")
    zipfile.ZipFile(io.BytesIO(content)).extractall(folder)

"""The licence texts of the toolchain's packages, and which of them a wheel must carry."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from skippr_dev import pins
from skippr_dev.cache import digest, provision
from skippr_dev.process import DevError
from skippr_dev.toolchain import conda_environment, install_conda_packages

# Their code is in our own binaries, from headers or sources, so no copied library names them.
_COMPILED_IN = {
    *("cli11", "cpp-httplib", "fast_float", "fmt", "libadbc-driver-manager", "nanobind"),
    *("nlohmann_json", "simdjson"),
}
_INSTALLED_TEXTS = ("share/licenses/*", "share/doc/*/LICENSE*", "share/doc/*/NOTICE*")
_PUBLIC_DOMAIN = "blessing"  # SQLite's
_PREFACE = """\
Skippr includes code of these conda-forge packages. The folder of each has its licence texts, and
its recipe on conda-forge says where its source is. Their libraries are in skippr/_engine, renamed
and with changed symbol bindings.

"""


@dataclass
class _Package:
    name: str
    version: str
    license: str
    files: list[str]
    unpacked: Path  # In the installer's own cache, and the only place that has info/licenses.


def toolchain_licenses() -> Path:
    """A folder with the texts of each package of the toolchain, under its name."""
    pinned = pins.read("build.lock")

    def fill(folder: Path, lock: int) -> None:
        prefix = conda_environment("build")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not all(package.unpacked.exists() for package in _packages(prefix)):
                prefix = Path(scratch) / "again"  # The installer's cache has been cleaned.
                install_conda_packages(pinned, prefix, lock)
            _gather(prefix, folder)

    return provision("licenses", digest(*pinned), fill)


def ship_licenses(copied: Iterable[Path], prefix: Path, texts: Path, folder: Path) -> None:
    """Fills `folder` from `texts`, for a wheel that has the `copied` files of `prefix` or ours."""
    files = {file.resolve() for file in copied}
    prefix = prefix.resolve()
    index = _PREFACE
    folder.mkdir()
    for package in _packages(prefix):
        if package.name in _COMPILED_IN or any(prefix / file in files for file in package.files):
            index += f"{package.name} {package.version}: {package.license}\n"
            if (texts / package.name).exists():
                shutil.copytree(texts / package.name, folder / package.name)
            elif package.license != _PUBLIC_DOMAIN:
                raise DevError(f"{package.name} has no licence text; find one in {__file__}")
    (folder / "README").write_text(index)


def _packages(prefix: Path) -> list[_Package]:
    records = (json.loads(file.read_bytes()) for file in sorted(prefix.glob("conda-meta/*.json")))
    return [
        _Package(
            record["name"],
            record["version"],
            record.get("license", ""),
            record["files"],
            Path(record["extracted_package_dir"]),
        )
        for record in records
    ]


def _gather(prefix: Path, folder: Path) -> None:
    packages = _packages(prefix)
    for package in packages:
        own = folder / package.name
        if (package.unpacked / "info/licenses").exists():
            shutil.copytree(package.unpacked / "info/licenses", own)
        for file in package.files:
            if any(fnmatch(file, pattern) for pattern in _INSTALLED_TEXTS):
                own.mkdir(parents=True, exist_ok=True)
                shutil.copy(prefix / file, own)
    # GCC's libraries come with their exception to the GPL, but not with the GPL itself.
    for package in packages:
        if "GCC-exception" in package.license and (folder / package.name).exists():
            shutil.copy(folder / "ccache/GPL-3.0.txt", folder / package.name)

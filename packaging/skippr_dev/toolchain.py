"""The pinned environments, each installed on first use."""

import platform
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from skippr_dev import pins, rattler_runner
from skippr_dev.cache import digest, provision
from skippr_dev.process import DevError, clean_variables, run


def conda_environment(name: str) -> Path:
    """The prefix that holds exactly the packages of packaging/pins/NAME.lock."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise DevError("Skippr builds on Linux x86-64 only")
    packages = pins.read(f"{name}.lock")
    return provision(name, digest(*packages), partial(install_conda_packages, packages))


def install_conda_packages(packages: Sequence[str], prefix: Path, lock: int) -> None:
    if micromamba := shutil.which("micromamba"):
        options = ["--yes", "--quiet", "--override-channels", "--channel", pins.CHANNEL]
        create = [micromamba, "create", *options, "--prefix", str(prefix), *packages]
        run(create, clean_variables(), holding=lock)
    else:
        rattler_runner.call(["install", str(prefix), *packages], holding=lock)


def create_venv(folder: Path) -> Path:
    """Makes a virtual environment of the toolchain's Python and returns its interpreter."""
    run([conda_environment("build") / "bin/python", "-m", "venv", folder], clean_variables())
    return folder / "bin/python"


def pypi_environment(name: str = "pypi", *, plain: bool = False) -> Path:
    """The virtual environment that holds the packages of packaging/pins/NAME.lock.

    A `plain` one starts as a user's would, and cannot import the dev build.
    """
    packages = pins.read(f"{name}.lock")
    # The dev build needs the toolchain's libstdc++, and pyarrow would load the system's first.
    libstdcxx = conda_environment("build") / "lib/libstdc++.so.6"
    at_start = "" if plain else f"import ctypes; ctypes.CDLL({str(libstdcxx)!a})\n"

    def install(folder: Path, lock: int) -> None:
        pip = [str(create_venv(folder)), "-m", "pip", "install", "--quiet", "--no-deps"]
        run([*pip, *packages], clean_variables(), holding=lock)
        (site_packages,) = folder.glob("lib/*/site-packages")
        (site_packages / "toolchain.pth").write_text(at_start)

    return provision(name, digest(at_start, *packages), install)

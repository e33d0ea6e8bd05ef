"""Compiles the engine for one Python version and has assemble.py pack it."""

import sys
import tempfile
from pathlib import Path

from skippr_dev import cmake
from skippr_dev.licenses import toolchain_licenses
from skippr_dev.places import PACKAGING, PINS, build_folder
from skippr_dev.process import DevError, run
from skippr_dev.toolchain import conda_environment


def make_wheel(folder: Path, python_version: str | None = None) -> Path:
    """Writes a wheel for the given CPython version, or for this interpreter, into `folder`."""
    python = _interpreter(python_version)
    build_folder().mkdir(parents=True, exist_ok=True)
    # Beside the dev tree, the sources have the same relative paths, and ccache knows them.
    with tempfile.TemporaryDirectory(prefix="wheel-", dir=build_folder()) as scratch:
        tree = Path(scratch)
        try:
            cmake.configure(tree, python=python, tests=False)
            cmake.build(tree, ["skipprd", "_native"])
        finally:
            tree.with_name(f"{tree.name}.lock").unlink(missing_ok=True)
        return _assemble("wheel", folder, tree, toolchain_licenses())


def make_sdist(folder: Path) -> Path:
    """Writes an archive of the files that git tracks into `folder`."""
    return _assemble("sdist", folder)


def _interpreter(version: str | None) -> Path:
    """The Python to compile against: a pinned one if possible, as the host's may lack headers."""
    pinned = sorted(lock.stem.removeprefix("python-") for lock in PINS.glob("python-*.lock"))
    if version is None:
        if sys.implementation.name != "cpython":
            raise DevError(f"Skippr needs CPython, and this is {sys.implementation.name}")
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        if version not in pinned or sys.abiflags:
            return Path(sys.executable)
    if version not in pinned:
        raise DevError(f"Python {version} is not pinned; choose from {', '.join(pinned)}")
    return conda_environment(f"python-{version}") / "bin/python"


def _assemble(kind: str, folder: Path, *inputs: Path) -> Path:
    variables = cmake.build_variables() | {"PYTHONPATH": str(PACKAGING)}
    command = ["python", "-m", "skippr_dev.assemble", kind, str(folder.resolve())]
    return Path(run([*command, *inputs], variables, capture=True).splitlines()[-1])

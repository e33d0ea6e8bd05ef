"""`./dev lock`: resolves each .in file in packaging/pins into its .lock file."""

import tempfile
from pathlib import Path

from skippr_dev import pins, rattler_runner
from skippr_dev.places import PINS
from skippr_dev.process import DevError, clean_variables, run, say
from skippr_dev.toolchain import create_venv


def lock(names: list[str]) -> None:
    """Renews the named locks, or all of them."""
    known = sorted(file.stem for file in PINS.glob("*.in"))
    if unknown := set(names) - set(known):
        raise DevError(f"no pins are named {min(unknown)}; choose from {', '.join(known)}")
    for name in names or known:
        wanted = pins.read(f"{name}.in")
        resolved = _resolve_pypi(wanted) if name.startswith("pypi") else _resolve_conda(wanted)
        pins.write_lock(name, resolved)
        say(f"Pinned {len(resolved)} packages in {name}.lock")


def _resolve_conda(specs: list[str]) -> list[str]:
    return rattler_runner.call(["solve", *specs]).splitlines()


def _resolve_pypi(requirements: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [str(create_venv(Path(folder))), "-m", "pip"]
        run([*pip, "install", "--quiet", "--no-compile", *requirements], clean_variables())
        return run([*pip, "freeze"], clean_variables(), capture=True).splitlines()

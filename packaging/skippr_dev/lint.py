"""`./dev lint` and `./dev format`."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from skippr_dev.cache import digest
from skippr_dev.environment import dev_variables
from skippr_dev.includes import violations, with_includes
from skippr_dev.namesakes import namesakes
from skippr_dev.places import ROOT, cache_folder
from skippr_dev.process import DevError, run, say
from skippr_dev.tidy import tidy

_SRC = ROOT / "src"
_TYPED = [ROOT / name for name in ("python", "packaging", "bench", "dev")]


def lint_files(paths: list[str]) -> None:
    """Runs every check on the files at or below `paths`, then names the checks that failed."""
    cpp, python = _select(paths)
    typed = [file for file in python if any(map(file.is_relative_to, _TYPED))]
    # Given both a module and its stub, mypy refuses; the stub is what callers see.
    typed = [file for file in typed if Path(f"{file}i") not in typed]
    mypy_cache = cache_folder() / "mypy" / digest(*(str(file.relative_to(ROOT)) for file in typed))
    results = {
        "clang-format": _passes(["clang-format", "--dry-run", "--Werror"], cpp),
        "include direction": _finds_nothing(violations(cpp, _SRC)),
        "type names": _finds_nothing(namesakes(sorted(_SRC.rglob("*.h")))),
        "ruff check": _passes(["ruff", "check", "--quiet"], python),
        "ruff format": _passes(["ruff", "format", "--quiet", "--diff"], python),
        "mypy": _passes(["mypy", "--no-error-summary", f"--cache-dir={mypy_cache}"], typed),
        "clang-tidy": tidy(_translation_units(cpp)),
    }
    if failed := [name for name, passed in results.items() if not passed]:
        raise DevError(f"{', '.join(failed)} failed; `./dev format` mends formatting")
    say(f"Lint passed on {len(cpp)} C++ and {len(python)} Python files")


def format_files(paths: list[str]) -> None:
    cpp, python = _select(paths)
    results = [
        _passes(["clang-format", "-i"], cpp),
        _passes(["ruff", "check", "--quiet", "--select=I", "--fix"], python),
        _passes(["ruff", "format", "--quiet"], python),
    ]
    if not all(results):
        raise DevError("some files could not be formatted")


def _select(paths: list[str]) -> tuple[list[Path], list[Path]]:
    """The C++ and the Python files at or below `paths` that git does not ignore."""
    wanted = [Path(path).resolve() for path in paths] or [ROOT]
    for path in wanted:
        if not path.exists() or not path.is_relative_to(ROOT):
            raise DevError(f"{path} is not a file or folder of this checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = run([*listing, *wanted], cwd=ROOT, capture=True).split("\0")
    files = sorted({ROOT / name for name in names if (ROOT / name).is_file()})
    return (
        [file for file in files if file.suffix in (".c", ".cc", ".h")],
        [file for file in files if file.suffix in (".py", ".pyi") or file == ROOT / "dev"],
    )


def _passes(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    names = [str(file.relative_to(ROOT)) for file in files]
    variables = dev_variables()
    del variables["PYTHONPATH"]  # mypy must read python/, not the dev build's links to it.
    return subprocess.run([*command, *names], env=variables, cwd=ROOT, check=False).returncode == 0


def _finds_nothing(findings: Iterable[str]) -> bool:
    messages = list(findings)
    for message in messages:
        say(message)
    return not messages


def _translation_units(files: list[Path]) -> list[Path]:
    """The .cc files among `files`, plus one that includes each header that those do not."""
    units = [file for file in files if file.suffix == ".cc"]
    unseen = set(files).difference(*(with_includes(unit, _SRC) for unit in units))
    for other in sorted(_SRC.rglob("*.cc")):
        if unseen and (reached := unseen & with_includes(other, _SRC)):
            units.append(other)
            unseen -= reached
    return units

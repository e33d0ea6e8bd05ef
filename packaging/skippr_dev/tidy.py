"""Runs clang-tidy on the groups of files that the build compiles together.

It skips each group that has passed before with the same inputs.
"""

import json
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from skippr_dev import cmake
from skippr_dev.cache import digest
from skippr_dev.includes import with_includes
from skippr_dev.places import ROOT, cache_folder, dev_tree
from skippr_dev.process import cores, say
from skippr_dev.toolchain import conda_environment

_SRC = ROOT / "src"
_SETTINGS = ROOT / ".clang-tidy"
#: A macro makes clang-tidy forget what has been included so far.
_BETWEEN_FILES = "#undef SKIPPR_NEXT_FILE\n"
#: Parsing these takes seconds, so it is done once.
_COMMON_HEADERS = (
    *("algorithm", "array", "charconv", "chrono", "filesystem", "functional", "future", "map"),
    *("memory", "optional", "ranges", "set", "span", "stop_token", "string", "thread", "variant"),
    *("vector", "arrow/array.h", "arrow/record_batch.h", "fmt/format.h", "fmt/ranges.h"),
)


@dataclass(frozen=True)
class _Unit:
    """One run of the compiler."""

    files: list[Path]
    flags: list[str]


def tidy(files: list[Path]) -> bool:
    """Checks the .cc files, and with them the headers they include. True if all pass."""
    if not files:
        return True
    units = [unit for unit in _read_units() if not set(files).isdisjoint(unit.files)]
    unbuilt = set(files).difference(*(unit.files for unit in units))
    for file in sorted(unbuilt):
        say(f"{file.relative_to(ROOT)}: no CMake target builds this file")
    unchecked = [unit for unit in units if not _receipt(unit).exists()]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores()) as pool:
        common = _precompile(unchecked[0].flags, Path(folder)) if unchecked else []
        passed = list(pool.map(lambda unit: _check(unit, common), unchecked))
    return all(passed) and not unbuilt


def _read_units() -> list[_Unit]:
    cmake.configure(dev_tree())
    units = []
    for entry in json.loads((dev_tree() / "compile_commands.json").read_text()):
        files = [Path(entry["file"])]
        if files[0].parent.name == "Unity":
            files = [ROOT / name for name in re.findall('#include "(.+)"', files[0].read_text())]
        units.append(_Unit(files, _clang_flags(entry["command"])))
    return units


def _clang_flags(gcc_command: str) -> list[str]:
    """The flags with which clang reads a file as the toolchain's GCC does."""
    _compiler, *words = shlex.split(gcc_command)
    return [
        *(word for word in words[: words.index("-o")] if not word.startswith("-W")),
        *cmake.clang_target_flags(),
    ]


def _precompile(flags: list[str], folder: Path) -> list[str]:
    """Returns the flags that make clang start from the common headers."""
    header, compiled = folder / "common.h", folder / "common.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in _COMMON_HEADERS))
    clang = conda_environment("tools") / "bin/clang-22"
    command = [clang, *flags, "-fpch-instantiate-templates", "-xc++-header", header, "-o", compiled]
    subprocess.run(list(map(str, command)), check=True)
    # Our targets differ only in how code is generated, and none is here.
    return ["-include-pch", str(compiled), "-Xclang", "-fno-validate-pch"]


def _check(unit: _Unit, common: list[str]) -> bool:
    receipt = _receipt(unit)
    # Some checks pass over included files, so these are pasted together instead.
    texts = [file.read_text(encoding="utf-8") + _BETWEEN_FILES for file in unit.files]
    places = [
        f"{file}:{number}:"
        for file, text in zip(unit.files, texts, strict=True)
        for number in range(1, text.count("\n") + 1)
    ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".cc") as joined:
        joined.writelines(texts)
        joined.flush()
        command = [str(_program()), "--quiet", f"--config-file={_SETTINGS}", joined.name, "--"]
        command += [*unit.flags, *common, f"-iquote{unit.files[0].parent}"]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    if done.returncode != 0:
        report = re.sub(
            rf"{re.escape(joined.name)}:(\d+):",
            lambda place: places[int(place[1]) - 1],
            done.stdout or done.stderr,
        )
        say(report.replace(f"{ROOT}/", "").rstrip())
        return False
    if receipt == _receipt(unit):  # Otherwise it was edited meanwhile.
        receipt.parent.mkdir(exist_ok=True)
        receipt.touch()
    return True


def _program() -> Path:
    return conda_environment("tools") / "bin/clang-tidy"


def _receipt(unit: _Unit) -> Path:
    """Its name covers all that decides the result. Libraries count through the toolchain's name."""
    inputs = set[Path]().union(*(with_includes(file, _SRC) for file in unit.files))
    command = shlex.join(map(str, [_program(), *unit.files, *unit.flags]))
    portable = command.replace(str(dev_tree()), "").replace(str(ROOT), "")
    texts = (path.read_text(encoding="utf-8") for path in (_SETTINGS, *sorted(inputs)))
    return cache_folder() / "clang-tidy" / digest(portable, *texts)

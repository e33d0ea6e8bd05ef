"""Runs clang-tidy, skipping each file that has passed before with the same inputs."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from skippr_dev import cmake
from skippr_dev.cache import digest
from skippr_dev.includes import with_includes
from skippr_dev.places import ROOT, cache_folder, dev_tree
from skippr_dev.process import cores, say
from skippr_dev.toolchain import conda_environment

_SRC = ROOT / "src"
_TRIPLE = "x86_64-conda-linux-gnu"


def tidy(files: list[Path]) -> bool:
    """Checks the .cc files, and with them the headers they include. True if all pass."""
    if not files:
        return True
    cmake.configure(dev_tree())
    database = json.loads((dev_tree() / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in database}
    for file in files:
        if file not in commands:
            say(f"{file.relative_to(ROOT)}: no CMake target builds this file")
    built = [file for file in files if file in commands]
    with ThreadPoolExecutor(cores()) as pool:
        passed = list(pool.map(lambda file: _check(file, _clang_flags(commands[file])), built))
    return all(passed) and built == files


def _clang_flags(gcc_command: str) -> list[str]:
    """The flags with which clang reads a file as the toolchain's GCC does."""
    _compiler, *words = shlex.split(gcc_command)
    toolchain = conda_environment("build")
    return [
        *(word for word in words[: words.index("-o")] if not word.startswith("-W")),
        f"--target={_TRIPLE}",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain / _TRIPLE / 'sysroot'}",
        f"-isystem{toolchain / 'include'}",
        "-w",  # Warnings are GCC's job.
    ]


def _check(file: Path, flags: list[str]) -> bool:
    program = conda_environment("tools") / "bin/clang-tidy"
    command = [str(program), "--quiet", str(file), "--", *flags]
    key = _key(file, command)
    receipt = cache_folder() / "clang-tidy" / key
    if receipt.exists():
        return True
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        say((done.stdout or done.stderr).replace(f"{ROOT}/", "").rstrip())
        return False
    if key == _key(file, command):  # Otherwise it was edited meanwhile.
        receipt.parent.mkdir(exist_ok=True)
        receipt.touch()
    return True


def _key(file: Path, command: list[str]) -> str:
    """Covers all that decides the result. Library headers count through the toolchain's name."""
    settings = [folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)]
    inputs = [*filter(Path.exists, settings), *sorted(with_includes(file, _SRC))]
    portable = shlex.join(command).replace(str(dev_tree()), "").replace(str(ROOT), "")
    return digest(portable, *(path.read_text(encoding="utf-8") for path in inputs))

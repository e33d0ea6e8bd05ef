"""Measures one whole process."""

import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path


class Failure(SystemExit):
    """A run failed or got a wrong answer. Unless it is caught, it ends the benchmark."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    parquet_bytes: int = 0
    parquet_files: int = 0

    def with_output(self, folder: Path) -> "Usage":
        sizes = [file.stat().st_size for file in folder.rglob("*.parquet")]
        return replace(self, parquet_bytes=sum(sizes), parquet_files=len(sizes))


def measure(command: Sequence[str], cwd: Path, *, status: int = 0) -> Usage:
    """Runs a command that must exit with `status`.

    Linux starts a child's peak memory at its parent's, so the caller must stay small.
    """
    os.sync()  # Or this run's fsync would pay for what the last run left unwritten.
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr is not None
        errors = process.stderr.read()
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise Failure(f"error: {command[0]} exited with {process.returncode}\n{errors}".strip())
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

"""Running programs, and telling the developer how it went."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

Command = Sequence[str | Path]
Variables = Mapping[str, str]

# Each of these would let the host's headers, flags or packages into a pinned build.
_HOST_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
    *("CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "CONDA_PREFIX", "VIRTUAL_ENV"),
    *("PYTHONHOME", "PYTHONPATH"),
)


class DevError(Exception):
    """A failure that its message explains without a traceback."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cores() -> int:
    return len(os.sched_getaffinity(0))


def clean_variables(*programs: Path) -> dict[str, str]:
    """The caller's environment less its build settings, with `programs` leading PATH."""
    variables = {name: value for name, value in os.environ.items() if name not in _HOST_VARIABLES}
    variables["PATH"] = os.pathsep.join([*map(str, programs), os.environ.get("PATH", os.defpath)])
    variables["PYTHONNOUSERSITE"] = "1"
    return variables


def run(
    command: Command,
    variables: Variables | None = None,
    *,
    cwd: Path | None = None,
    capture: bool = False,
    holding: int | None = None,
) -> str:
    """Runs a command that must succeed, and returns its standard output if `capture` is set.

    `holding` is a lock from `exclusive` that the command keeps should this process be killed.
    """
    try:
        done = subprocess.run(
            command,
            env=variables,
            cwd=cwd,
            stdout=subprocess.PIPE if capture else None,
            pass_fds=() if holding is None else (holding,),
            encoding="utf-8",
            check=False,
        )
    except OSError as error:
        raise DevError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        if done.stdout:
            say(done.stdout.rstrip())
        raise DevError(f"{Path(command[0]).name} exited with {done.returncode}")
    return done.stdout or ""


@contextmanager
def exclusive(folder: Path) -> Iterator[int]:
    """Keeps other processes from entering for the same folder. Yields the lock's descriptor."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process to finish with {folder}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()

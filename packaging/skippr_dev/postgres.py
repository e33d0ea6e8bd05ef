"""The older PostgreSQL servers and the PgBouncer that tests run, each installed on first use."""

import shutil
import tempfile
from pathlib import Path

from skippr_dev.cache import digest, provision
from skippr_dev.process import DevError, clean_variables, run
from skippr_dev.toolchain import conda_environment

#: What PgBouncer needs beyond a base system. The toolchain has both.
_PGBOUNCER_LIBRARIES = ("libcares.so.2", "libevent-2.1.so.7")


def postgres_programs(version: int) -> Path:
    """The folder with `postgres` and `initdb` of packaging/pins/postgres-VERSION.lock."""
    return conda_environment(f"postgres-{version}") / "bin"


def pgbouncer_command() -> list[str]:
    """Runs the system's PgBouncer, or else its apt package. conda-forge has none to pin."""
    if installed := shutil.which("pgbouncer"):
        return [installed]
    if not shutil.which("apt-get"):
        raise DevError("the tests need PgBouncer; install it and put `pgbouncer` on PATH")
    folder = provision("pgbouncer", digest(str(conda_environment("build"))), _unpack_pgbouncer)
    return ["env", f"LD_LIBRARY_PATH={folder}", str(folder / "usr/sbin/pgbouncer")]


def _unpack_pgbouncer(folder: Path, lock: int) -> None:
    """With package lists of its own, apt needs no root and changes nothing in the system."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
        for action in (["update"], ["download", "pgbouncer"]):
            run([*apt, *action], clean_variables(), cwd=scratch, holding=lock)
        (package,) = scratch.glob("pgbouncer_*.deb")
        run(["dpkg-deb", "--extract", package, folder], clean_variables(), holding=lock)
    for library in _PGBOUNCER_LIBRARIES:
        (folder / library).symlink_to(conda_environment("build") / "lib" / library)

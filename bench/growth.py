"""Runs jobs at two sizes, to show that their processor time grows no faster than they do."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import engine
import skippr
from arguments import new_parser, positive
from measure import Failure, measure
from printing import print_table

_GROWTH = 10
# The engine does not trust the timestamps of a file that is younger.
_SETTLE_SECONDS = 3


def _write(path: Path, records: Iterable[engine.Block]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def _configure_pipelines(root: Path, count: int) -> None:
    lake = {"warehouse": (root / "out").as_uri(), "catalog_table": "catalog"}
    names = [f"p{n}" for n in range(count)]
    config = {
        "pipelines": {name: {"data_source": "s", "data_sink": name} for name in names},
        "data_sources": {"s": engine.files(root / "in")},
        "data_sinks": {name: {"SkipprLake": {**lake, "table_namespace": name}} for name in names},
    }
    (root / "skippr.yml").write_text(json.dumps(config))


def _query_seconds(root: Path, sql: str, answer: int) -> float:
    if engine.query(sql, root) != [[answer]]:
        raise Failure(f"error: wrong answer to {sql}")
    return measure(engine.query_command(sql), root).cpu_seconds


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _idle_seconds(root: Path, seconds: int) -> float:
    """A continuous sync gets `seconds` to settle, and is then measured for as long."""
    time.sleep(_SETTLE_SECONDS)
    measure(engine.SYNC, root)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(["skipprd", "sync"], cwd=root, stdout=quiet, stderr=quiet) as sync:
        try:
            time.sleep(seconds)
            before = _cpu_seconds(sync.pid)
            time.sleep(seconds)
            if sync.poll() is not None:
                raise Failure(f"error: the sync exited with {sync.returncode}")
            return _cpu_seconds(sync.pid) - before
        finally:
            sync.terminate()


def _start_up(root: Path, pipelines: int) -> float:
    _configure_pipelines(root, pipelines)
    return measure(engine.SYNC, root).cpu_seconds


def _commits(root: Path, commits: int) -> float:
    engine.configure(root, engine.files(root / "in"), None)
    session = skippr.Session(skippr.Config.load(root / "skippr.yml").get_pipeline("bench"))
    for n in range(commits):
        session.write([{"id": 1, f"c{n}": 1}], "t")
    return _query_seconds(root, "SELECT sum(id)::BIGINT FROM bench.t", commits)


def _columns(root: Path, columns: int) -> float:
    engine.configure(root, engine.files(root / "in"), None)
    _write(root / "in/a.jsonl", [{f"c{n}": 1 for n in range(columns)}] * 10)
    measure(engine.SYNC, root)
    return _query_seconds(root, "SELECT sum(c1)::BIGINT FROM bench.t", 10)


def _verify(root: Path, tables: int) -> float:
    by_field = {"transform": {"namespace_fields": ["kind"]}}
    source = {"File": {"path": "in"}}
    engine.configure(root, source, engine.lake(root), pipeline=by_field)
    _write(root / "in/a.jsonl", ({"kind": f"t{n}", "n": n} for n in range(tables)))
    measure(engine.SYNC, root)
    return measure(["skipprd", "verify"], root).cpu_seconds


def _repeats(root: Path, rows: int) -> float:
    """The file has gained a copy of its one row, so all copies are compared."""
    engine.configure(root, engine.files(root / "in"), engine.lake(root))
    with (root / "in/a.jsonl").open("w") as file:
        file.writelines('{"n":1}\n' for _ in range(rows))
        file.flush()
        measure(engine.SYNC, root)
        file.write('{"n":1}\n')
    return measure(["skipprd", "verify", "--source"], root, status=1).cpu_seconds


def _idle_files(root: Path, files: int, seconds: int) -> float:
    engine.configure(root, engine.files(root / "in"), engine.lake(root))
    for n in range(files):
        _write(root / f"in/{n}.jsonl", [{"n": n}])
    return _idle_seconds(root, seconds)


def _idle_pipelines(root: Path, pipelines: int, seconds: int) -> float:
    _configure_pipelines(root, pipelines)
    _write(root / "in/a.jsonl", [{"n": 1}])
    return _idle_seconds(root, seconds)


@dataclass(frozen=True)
class Job:
    unit: str
    small: int
    cpu_seconds: Callable[[Path, int], float]

    def run(self, size: int, scratch: Path) -> float:
        with tempfile.TemporaryDirectory(prefix="growth-", dir=scratch) as folder:
            (Path(folder) / "in").mkdir()
            return self.cpu_seconds(Path(folder), size)


def main() -> None:
    jobs = {
        "start-up": Job("pipelines", 20, _start_up),
        "query-commits": Job("commits", 50, _commits),
        "query-columns": Job("columns", 900, _columns),
        "verify": Job("tables", 100, _verify),
        "verify-repeats": Job("equal rows", 500_000, _repeats),
        "idle-files": Job("files", 30_000, lambda root, n: _idle_files(root, n, args.idle)),
        "idle-pipelines": Job("pipelines", 20, lambda root, n: _idle_pipelines(root, n, args.idle)),
    }
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("--job", nargs="+", choices=jobs, default=list(jobs), help="what to measure")
    add("--idle", type=positive, default=120, help="seconds for which an idle sync is measured")
    args: argparse.Namespace = parser.parse_args()

    rows = []
    for name in args.job:
        job = jobs[name]
        small, large = (job.run(size, args.scratch) for size in (job.small, _GROWTH * job.small))
        sizes = f"{job.small:,} and {_GROWTH * job.small:,} {job.unit}"
        ratio = f"{large / small:.1f}" if small else "-"
        rows.append([name, sizes, f"{small:.2f}", f"{large:.2f}", ratio])
    print_table(["Job", "Sizes", "Small CPU s:", "Large CPU s:", "Ratio:"], rows)


if __name__ == "__main__":
    main()

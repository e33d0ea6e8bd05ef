"""Times `skipprd sync --once` into a local lake beside DuckDB's COPY of the same files."""

import argparse
import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Protocol

import workloads
from measure import Usage, measure, size_of
from workloads import Totals

RUN_SQL = "import duckdb, json, sys; print(json.dumps(duckdb.execute(sys.argv[1]).fetchall()))"


@dataclass(frozen=True)
class Input:
    workload: str
    files: int
    folder: Path
    totals: Totals


class Loader(Protocol):
    """Each method is given the same folder, which starts empty. The result goes in its out/."""

    name: str

    def prepare(self, data: Input, folder: Path) -> list[str]:
        """Returns the command to time."""

    def select(self, columns: str, folder: Path) -> list[float]:
        """Returns the one row that `SELECT columns` gives over what was loaded."""


class Skippr:
    name = "skipprd"

    def prepare(self, data: Input, folder: Path) -> list[str]:
        lake = {
            "warehouse": (folder / "out").as_uri(),
            "catalog_table": "catalog",
            "object_store": {"type": "file"},
        }
        config = {
            "pipelines": {"bench": {"data_source": "data_sources.s", "data_sink": "data_sinks.l"}},
            "data_sources": {"s": {"File": {"path": str(data.folder), "namespace": "t"}}},
            "data_sinks": {"l": {"SkipprLake": lake}},
        }
        (folder / "skippr.yml").write_text(json.dumps(config))  # JSON is YAML.
        return ["skipprd", "sync", "--once"]

    def select(self, columns: str, folder: Path) -> list[float]:
        query = ["skipprd", "query", "--sql", f"SELECT {columns} FROM t", "--format", "jsonl"]
        return list(json.loads(subprocess.check_output(query, cwd=folder)).values())


class DuckDb:
    name = f"DuckDB {importlib.metadata.version('duckdb')}"

    def prepare(self, data: Input, folder: Path) -> list[str]:
        (folder / "out").mkdir()
        (folder / "in").symlink_to(data.folder)
        reader = "read_csv" if workloads.suffix(data.workload) == "csv" else "read_json"
        # From its default sample, DuckDB would miss the late fields and round the late fractions.
        options = ", sample_size = -1, union_by_name = true" if data.workload == "drift" else ""
        copy = (
            f"COPY (FROM {reader}('in/*'{options})) "
            "TO 'out/t.parquet' (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
        )
        return [sys.executable, "-c", RUN_SQL, copy]

    def select(self, columns: str, folder: Path) -> list[float]:
        query = [sys.executable, "-c", RUN_SQL, f"SELECT {columns} FROM 'out/t.parquet'"]
        return list(json.loads(subprocess.check_output(query, cwd=folder))[0])


@dataclass
class Series:
    """The runs of one loader on one input."""

    loader: Loader
    data: Input
    runs: list[Usage] = field(default_factory=list)
    output_bytes: int = 0

    def run(self, scratch: Path) -> Usage:
        """Loads from fresh state, and ends the benchmark if the result is wrong."""
        with tempfile.TemporaryDirectory(prefix="run-", dir=scratch) as name:
            folder = Path(name)
            usage = measure(self.loader.prepare(self.data, folder), folder)
            self.output_bytes = size_of(folder / "out")
            duration = "sum(duration_s)::DOUBLE" if self.data.totals.sum_duration_s else "0"
            columns = f"count(*) AS n, sum(id)::BIGINT AS ids, {duration} AS durations"
            found = self.loader.select(columns, folder)
        if found != list(asdict(self.data.totals).values()):
            raise SystemExit(f"error: {self.loader.name} loaded {found}, not {self.data.totals}")
        return usage

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)


def cached_input(workload: str, rows: int, files: int, seed: int, scratch: Path) -> Input:
    """Generates an input unless this version of the generator already has."""
    generator = hashlib.sha256(Path(workloads.__file__).read_bytes()).hexdigest()[:8]
    folder = scratch / f"{workload}-{rows}-in-{files}-seed-{seed}-{generator}"
    totals = folder / "totals.json"  # Appears last, so it marks a whole input.
    if not totals.exists():
        print(f"Generating {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        made = workloads.generate(workload, rows, files, seed, folder / "data")
        draft = totals.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(made)))
        draft.rename(totals)
    return Input(workload, files, folder / "data", Totals(**json.loads(totals.read_text())))


def report(pairs: list[tuple[Series, Series]]) -> None:
    first = pairs[0][0]
    print(
        f"\n{first.data.workload}: {first.data.totals.rows:,} rows, "
        f"{size_of(first.data.folder) / 1e6:.0f} MB, {len(os.sched_getaffinity(0))} cores, "
        f"median of {len(first.runs)} runs, counts and sums checked\n"
    )
    print("| Files | Loader       | Seconds |       Range | CPU s | Peak MB | Output MB | Speed |")
    print("|------:|--------------|--------:|------------:|------:|--------:|----------:|------:|")
    for ours, theirs in pairs:
        for series in (ours, theirs):
            times = [run.seconds for run in series.runs]
            print(
                f"| {series.data.files:5} | {series.loader.name:12} | {series.seconds:7.2f} "
                f"| {f'{min(times):.2f}-{max(times):.2f}':>11} "
                f"| {median(run.cpu_seconds for run in series.runs):5.2f} "
                f"| {max(run.peak_bytes for run in series.runs) / 1e6:7.0f} "
                f"| {series.output_bytes / 1e6:9.1f} | {theirs.seconds / series.seconds:4.2f}x |"
            )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--workload", nargs="+", choices=workloads.WORKLOADS, default=["rides"], help="inputs")
    add("--rows", type=positive, default=1_500_000, help="records in each input")
    add("--files", nargs="+", type=positive, default=[1, 4], help="files to spread them over")
    add("--runs", type=positive, default=5, help="timed runs, after one to warm up")
    add("--seed", type=int, default=1, help="seed of the generator")
    add("--scratch", type=Path, required=True, help="folder for inputs and outputs")
    args = parser.parse_args()
    scratch = args.scratch.resolve()

    for workload in args.workload:
        inputs = [cached_input(workload, args.rows, n, args.seed, scratch) for n in args.files]
        pairs = [(Series(Skippr(), data), Series(DuckDb(), data)) for data in inputs]
        everything = [series for pair in pairs for series in pair]
        for series in everything:
            series.run(scratch)
        for _ in range(args.runs):  # Interleaved, so that a noisy minute slows all alike.
            for series in everything:
                series.runs.append(series.run(scratch))
        report(pairs)


if __name__ == "__main__":
    main()

"""Times a merge of random keys into a local lake beside DuckDB's rewrite of the same table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from statistics import median

from load import RUN_SQL, DuckDb, Input, Loader, Skippr, cached_input, positive
from measure import Usage, measure

_ADDED_SECONDS = 10_000  # To a changed ride, which is then longer than any other.
_TOTALS = (
    "count(*) AS n, sum(id)::BIGINT AS ids, sum(duration_s)::DOUBLE AS durations, "
    f"count(*) FILTER (duration_s > {_ADDED_SECONDS}) AS changed"
)


def write_changes(data: Input, keys: int, seed: int, path: Path) -> None:
    """Some of the rides again, made longer, in random order."""
    rng = Random(seed)
    chosen = set(rng.sample(range(data.totals.rows), keys))
    (source,) = data.folder.iterdir()
    with source.open(encoding="utf-8") as lines:
        rides = [line for index, line in enumerate(lines) if index in chosen]
    rng.shuffle(rides)
    with path.open("w", encoding="utf-8") as out:
        for ride in map(json.loads, rides):
            out.write(json.dumps(ride | {"duration_s": ride["duration_s"] + _ADDED_SECONDS}) + "\n")


def load_skippr(data: Input, changes: Path, folder: Path) -> list[str]:
    """Loads the table, and returns the command that applies the changes."""
    inputs = folder / "in"
    inputs.mkdir()
    (source,) = data.folder.iterdir()
    os.link(source, inputs / source.name)
    command = Skippr().prepare(Input(data.workload, 1, inputs, data.totals), folder)
    config = json.loads((folder / "skippr.yml").read_text())
    config["pipelines"]["bench"] |= {"write_policy": "merge_by_key", "primary_key": ["id"]}
    (folder / "skippr.yml").write_text(json.dumps(config))
    measure(command, folder)
    shutil.copy(changes, inputs)
    return command


def load_duckdb(data: Input, changes: Path, folder: Path) -> list[str]:
    """The same for DuckDB, whose table is one Parquet file."""
    subprocess.run(DuckDb().prepare(data, folder), cwd=folder, check=True, capture_output=True)
    (folder / "out/t.parquet").rename(folder / "before.parquet")
    shutil.copy(changes, folder)
    rewrite = (
        f"COPY (WITH changes AS MATERIALIZED (FROM '{changes.name}') "
        "SELECT * FROM 'before.parquet' ANTI JOIN changes USING (id) UNION ALL FROM changes) "
        "TO 'out/t.parquet' (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
    )
    return [sys.executable, "-c", RUN_SQL, rewrite]


@dataclass
class Series:
    """The runs of one loader."""

    loader: Loader
    runs: list[Usage] = field(default_factory=list)

    def run(self, data: Input, changes: Path, keys: int, scratch: Path) -> Usage:
        """Changes a freshly loaded table, and ends the benchmark if the result is wrong."""
        load = load_skippr if isinstance(self.loader, Skippr) else load_duckdb
        with tempfile.TemporaryDirectory(prefix="run-", dir=scratch) as name:
            folder = Path(name)
            usage = measure(load(data, changes, folder), folder)
            found = self.loader.select(_TOTALS, folder)
        totals = data.totals
        right = [totals.rows, totals.sum_id, totals.sum_duration_s + keys * _ADDED_SECONDS, keys]
        if found != right:
            raise SystemExit(f"error: {self.loader.name} left {found}, not {right}")
        return usage

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)


def report(ours: Series, theirs: Series, rows: int, keys: int) -> None:
    print(
        f"\n{keys:,} random keys into {rows:,} rides, {len(os.sched_getaffinity(0))} cores, "
        f"median of {len(ours.runs)} runs, counts and sums checked\n"
    )
    print("| Engine       | Seconds |       Range | CPU s | Peak MB | Speed |")
    print("|--------------|--------:|------------:|------:|--------:|------:|")
    for series in (ours, theirs):
        times = [run.seconds for run in series.runs]
        print(
            f"| {series.loader.name:12} | {series.seconds:7.2f} "
            f"| {f'{min(times):.2f}-{max(times):.2f}':>11} "
            f"| {median(run.cpu_seconds for run in series.runs):5.2f} "
            f"| {max(run.peak_bytes for run in series.runs) / 1e6:7.0f} "
            f"| {theirs.seconds / series.seconds:4.1f}x |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench merge",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", type=positive, default=1_500_000, help="rides in the table")
    add("--keys", type=positive, default=15_000, help="rides that change")
    add("--runs", type=positive, default=5, help="timed runs, after one to warm up")
    add("--seed", type=int, default=1, help="seed of the generator")
    add("--scratch", type=Path, required=True, help="folder for inputs and outputs")
    args = parser.parse_args()
    if args.keys > args.rows:
        parser.error("--keys cannot be more than --rows")
    scratch = args.scratch.resolve()

    data = cached_input("rides", args.rows, 1, args.seed, scratch)
    changes = scratch / "changes.jsonl"
    write_changes(data, args.keys, args.seed, changes)
    ours, theirs = Series(Skippr()), Series(DuckDb())
    for series in (ours, theirs):
        series.run(data, changes, args.keys, scratch)
    for _ in range(args.runs):  # Interleaved, so that a noisy minute slows both alike.
        for series in (ours, theirs):
            series.runs.append(series.run(data, changes, args.keys, scratch))
    report(ours, theirs, args.rows, args.keys)


if __name__ == "__main__":
    main()

"""Times `skipprd sync --once` from JSON into Postgres beside psql's \\copy from CSV."""

import argparse
import csv
import json
import os
import runpy
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from load import Input, cached_input, positive
from measure import measure

# The table that Skippr makes of `rides`.
_TABLE = """CREATE TABLE t (
    id bigint, trip_ref text, bike_id bigint, rider_type text, started_at timestamptz,
    ended_at timestamptz, duration_s bigint, distance_km double precision, fare double precision,
    electric boolean, promo text, station jsonb, note text)"""
_TOTALS = "SELECT count(*), sum(id), sum(duration_s), count(station) FROM t"

Prepare = Callable[[Input, Any, Path], list[str]]


def _as_csv(data: Input) -> Path:
    path = data.folder.with_name("rows.csv")
    if path.exists():
        return path
    draft = path.with_suffix(".tmp")
    (source,) = data.folder.iterdir()
    with source.open(encoding="utf-8") as lines, draft.open("w", encoding="utf-8") as out:
        table = csv.writer(out, lineterminator="\n")
        for line in lines:
            ride = json.loads(line)
            ride["station"] = json.dumps(ride["station"], ensure_ascii=False, separators=(",", ":"))
            table.writerow(ride.values())
    return draft.rename(path)


def _skippr(data: Input, database: Any, folder: Path) -> list[str]:
    config = {
        "pipelines": {"bench": {"data_source": "data_sources.s", "data_sink": "data_sinks.p"}},
        "data_sources": {"s": {"File": {"path": str(data.folder), "namespace": "t"}}},
        "data_sinks": {"p": {"Postgres": {**database.block, "sslmode": "disable"}}},
    }
    (folder / "skippr.yml").write_text(json.dumps(config))
    return ["skipprd", "sync", "--once"]


def _psql(data: Input, database: Any, folder: Path) -> list[str]:
    database.sql(_TABLE)
    (folder / "rows.csv").symlink_to(_as_csv(data))
    copy = "\\copy t FROM rows.csv (FORMAT csv, FORCE_NOT_NULL (note), ENCODING 'UTF8')"
    return ["psql", "--no-psqlrc", "--command", copy, f"{database.url}?sslmode=disable"]


def _time(prepare: Prepare, data: Input, server: Any, scratch: Path) -> float:
    """Loads a new database, and ends the benchmark if the result is wrong."""
    with server.database() as database, tempfile.TemporaryDirectory(dir=scratch) as name:
        command = prepare(data, database, Path(name))
        database.sql("CHECKPOINT")
        seconds = measure(command, Path(name)).seconds
        (found,) = database.sql(_TOTALS)
    if found != [*asdict(data.totals).values(), data.totals.rows]:
        raise SystemExit(f"error: {command[0]} loaded {found}, not {data.totals}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench postgres",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--rows", type=positive, default=1_500_000, help="records of `rides`")
    parser.add_argument("--runs", type=positive, default=5, help="timed runs, after one to warm up")
    parser.add_argument("--scratch", type=Path, required=True, help="folder for inputs and state")
    args = parser.parse_args()
    scratch = args.scratch.resolve()
    data = cached_input("rides", args.rows, files=1, seed=1, scratch=scratch)

    servers = runpy.run_path(str(Path(__file__).parents[1] / "tests/postgres_server.py"))
    os.environ["TEST_POSTGRES_PASSWORD"] = servers["PASSWORD"]
    loaders = {"skipprd, from JSON": _skippr, "psql, from CSV": _psql}
    times: dict[str, list[float]] = {name: [] for name in loaders}
    with servers["run_postgres"](durable=True) as server:
        for _ in range(1 + args.runs):  # Interleaved, so that a noisy minute slows both alike.
            for name, prepare in loaders.items():
                times[name].append(_time(prepare, data, server, scratch))

    print(
        f"\nrides: {args.rows:,} rows, {len(os.sched_getaffinity(0))} cores, server included, "
        f"median of {args.runs} runs, counts and sums checked\n"
    )
    print("| Loader             | Seconds |       Range | Speed |")
    print("|--------------------|--------:|------------:|------:|")
    baseline = median(times["psql, from CSV"][1:])
    for name, (_, *runs) in times.items():
        spread = f"{min(runs):.2f}-{max(runs):.2f}"
        print(
            f"| {name:18} | {median(runs):7.2f} | {spread:>11} | {baseline / median(runs):4.2f}x |"
        )


if __name__ == "__main__":
    main()

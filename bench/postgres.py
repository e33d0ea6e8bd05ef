"""Times `skipprd sync --once` from JSON into Postgres beside psql's \\copy from CSV."""

import csv
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import engine
from arguments import new_parser, positive
from inputs import Counted, cached_input, derived
from measure import Failure, Usage, measure
from printing import print_race
from servers import postgres
from turns import Entrant, take_turns

# The table that Skippr makes of `rides`.
_TABLE = """CREATE TABLE t (
    id bigint, trip_ref text, bike_id bigint, rider_type text, started_at timestamptz,
    ended_at timestamptz, duration_s bigint, distance_km double precision, fare double precision,
    electric boolean, promo text, station jsonb, note text)"""
_TOTALS = "SELECT count(*), sum(id), sum(duration_s), count(station) FROM t"

Prepare = Callable[[Counted, Any, Path], list[str]]


def _write_csv(data: Counted, folder: Path) -> None:
    path = folder / "rows.csv"
    with data.file.open(encoding="utf-8") as lines, path.open("w", encoding="utf-8") as out:
        table = csv.writer(out, lineterminator="\n")
        for line in lines:
            ride = json.loads(line)
            ride["station"] = json.dumps(ride["station"], ensure_ascii=False, separators=(",", ":"))
            table.writerow(ride.values())


def _skippr(data: Counted, database: Any, folder: Path) -> list[str]:
    sink = {"Postgres": {**database.block, "sslmode": "disable"}}
    engine.configure(folder, engine.files(data.folder), sink)
    return engine.SYNC


def _psql(data: Counted, database: Any, folder: Path) -> list[str]:
    database.sql(_TABLE)
    (folder / "rows.csv").symlink_to(derived(data, "csv", partial(_write_csv, data)).file)
    copy = "\\copy t FROM rows.csv (FORMAT csv, FORCE_NOT_NULL (note), ENCODING 'UTF8')"
    return ["psql", "--no-psqlrc", "--command", copy, f"{database.url}?sslmode=disable"]


def _checked_load(prepare: Prepare, data: Counted, server: Any, folder: Path) -> Usage:
    with server.database() as database:
        command = prepare(data, database, folder)
        database.sql("CHECKPOINT")
        usage = measure(command, folder)
        (found,) = database.sql(_TOTALS)
    if found != [*asdict(data.totals).values(), data.totals.rows]:
        raise Failure(f"wrong answer: {command[0]} loaded {found}, not {data.totals}")
    return usage


def main() -> None:
    parser = new_parser(__doc__, runs=5)
    parser.add_argument("--rows", type=positive, default=1_500_000, help="records of `rides`")
    args = parser.parse_args()
    data = cached_input("rides", args.rows, files=1, seed=1, scratch=args.scratch)

    with postgres(durable=True) as server:
        entrants = [
            Entrant("Skippr, from JSON", partial(_checked_load, _skippr, data, server)),
            Entrant("psql, from CSV", partial(_checked_load, _psql, data, server), is_peer=True),
        ]
        race = take_turns(entrants, args.runs, args.scratch)
    print_race(f"{args.rows:,} rides, with the server", race)


if __name__ == "__main__":
    main()

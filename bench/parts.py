"""The parts of the main benchmark. In each race, the first entrant is the Skippr being judged."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import engine
from answers import Answers, answers_for, multiplied, row_count
from inputs import (
    DAYS,
    Counted,
    Input,
    cached_input,
    cached_lineitem,
    cached_shape,
    gzipped,
    repeated,
    spread_over_a_year,
)
from loaders import Peer, Skippr, checked_load, duckdb_command, entrant
from measure import Failure, measure, size_of
from shapes import SHAPES
from turns import Entrant, Series, take_turns

#: Enough to take the fastest peer a second or three on two cores.
ROWS = {
    "rides": 1_500_000,
    "rides-gzip": 1_500_000,
    "events": 800_000,
    "drift": 1_000_000,
    "small-gzip": 1_000_000,
    "floats": 50_000,
    "sparse": 250_000,
    "deep": 200_000,
    "rides-csv": 1_500_000,
    "lineitem-csv": 3_000_000,
    "wide-csv": 30_000,
    "prose-csv": 450_000,
    "lineitem-parquet": 3_000_000,
}
#: The part that loads each of these ten times over.
TENFOLD = {shape: f"tenfold-{shape}" for shape in ("rides", "wide-csv", "lineitem-parquet")}
#: A run of a fraction of a second is noisier, and more of them cost little.
_SHORT_RUNS = 4
_AGGREGATE = (
    "SELECT rider_type, count(*) AS n, sum(duration_s)::BIGINT AS seconds, max(fare) AS dearest "
    "FROM {} WHERE electric AND distance_km > 10 GROUP BY rider_type ORDER BY rider_type"
)

#: What was done, and how each program did.
Result = tuple[str, list[Series]]


@dataclass(frozen=True)
class Bench:
    scratch: Path
    #: The one that has the peers.
    python: str
    runs: int
    #: Every input has this many times fewer rows.
    shrink: int

    def rides(self, scale: int = 1) -> Counted:
        return cached_input("rides", ROWS["rides"] // self.shrink // scale, 1, 1, self.scratch)

    def input(self, shape: str) -> Input:
        rows = ROWS[shape] // self.shrink
        if shape == "rides-gzip":
            return gzipped(self.rides())
        if shape.startswith("lineitem-"):
            tpchgen = Path(self.python).with_name("tpchgen-cli")
            return cached_lineitem(shape.removeprefix("lineitem-"), rows, tpchgen, self.scratch)
        if shape in SHAPES:
            return cached_shape(shape, rows, self.scratch)
        return cached_input(shape, rows, 1, 1, self.scratch)

    def answers(self, shape: str) -> Answers:
        as_text = {"rides-gzip": "rides", "lineitem-parquet": "lineitem-csv"}
        return answers_for(self.input(as_text.get(shape, shape)))

    def race(self, *entrants: Entrant) -> list[Series]:
        return take_turns(entrants, self.runs, self.scratch)


def _warmed(data: Input) -> Input:
    """So that the first run does not pay for the disk."""
    for path in data.files:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
    return data


def _describe(data: Input, answers: Answers) -> str:
    return f"{row_count(answers):,} rows ({size_of(data.folder) / 1e6:,.0f} MB)"


def _command(name: str, command: list[str], folder: Path, *, is_peer: bool = False) -> Entrant:
    return Entrant(name, lambda _: measure(command, folder), is_peer)


def _for_reference(bench: Bench) -> list[Entrant]:
    """Beside a load of `rides`: a loader that is far slower than the peers, and parsing alone."""
    rides, tenth = bench.rides(), _warmed(bench.rides(10))
    dlt = entrant(Peer("dlt", "dlt", bench.python), tenth, answers_for(tenth))
    parse = ["simdjson_floor", str(rides.file), str(rides.totals.rows)]
    return [
        replace(dlt, name=f"{dlt.name}, on a tenth", scale=10),
        _command("simdjson alone, one thread", parse, bench.scratch),
    ]


def _beside_peers(shape: str, bench: Bench) -> Result:
    answers, data = bench.answers(shape), _warmed(bench.input(shape))
    peers = {"DuckDB": "duckdb", "Polars": "polars", "chdb": "chdb"}
    # It finds types as it reads, so it is a contender where the others must read twice.
    if shape in ("rides", "drift"):
        peers["pyarrow + pyiceberg"] = "pyiceberg"
    loaders = [Peer(title, package, bench.python) for title, package in peers.items()]
    return _describe(data, answers), bench.race(
        entrant(Skippr(), data, answers),
        *(entrant(loader, data, answers) for loader in loaders),
        *(_for_reference(bench) if shape == "rides" else ()),
    )


def _tenfold(shape: str, bench: Bench) -> Result:
    answers, data = bench.answers(shape), _warmed(bench.input(shape))
    race = replace(bench, runs=min(bench.runs, 3)).race(
        entrant(Skippr("Ten times the rows"), repeated(data, 10), multiplied(answers, 10)),
        entrant(Skippr("Once"), data, answers),
    )
    return f"{_describe(data, answers)}, and the same file linked ten times", race


def _threads(bench: Bench) -> Result:
    answers, rides = bench.answers("rides"), _warmed(bench.rides())
    cores = sorted(os.sched_getaffinity(0))

    def on(name: str, threads: int, core_count: int) -> Entrant:
        taskset = ("taskset", "--cpu-list", ",".join(map(str, cores[:core_count])))
        loader = Skippr(name, settings={"threads": threads}, wrapper=taskset)
        return entrant(loader, rides, answers)

    # Beside the workers there is a thread that reads, so only one core makes one thread run.
    return _describe(rides, answers), bench.race(
        on("Two workers, two cores", 2, 2),
        on("One worker, one core", 1, 1),
        on("One worker, two cores", 1, 2),
    )


def _partitions(bench: Bench) -> Result:
    rides = _warmed(spread_over_a_year(bench.rides()))
    answers = answers_for(rides)
    by_day = Skippr("By day", pipeline={"transform": {"batch_time_fields": ["started_at"]}})
    entrants = (entrant(each, rides, answers) for each in (by_day, Skippr("Whole")))
    return f"{_describe(rides, answers)} over {DAYS} days in random order", bench.race(*entrants)


def _query(bench: Bench) -> Result:
    landed, waiting = bench.rides(), bench.rides(10)
    with tempfile.TemporaryDirectory(prefix="query-", dir=bench.scratch) as name:
        folder = Path(name)
        checked_load(Skippr(), landed, answers_for(landed), folder)
        engine.configure(folder, engine.files(waiting.folder), sink=None)
        measure(engine.SYNC, folder)
        engine.configure(folder, engine.files(waiting.folder), engine.lake(folder))
        files = "read_parquet(['out/**/*.parquet', '.skippr/*/*/segments/*.parquet'])"

        sql = _AGGREGATE.format("t")
        theirs = duckdb_command(bench.python, _AGGREGATE.format(files))
        found = engine.query(sql, folder), Skippr().select("count(*) AS n", folder)
        rows = json.loads(subprocess.check_output(theirs, cwd=folder))
        if found != (right := (rows, [landed.totals.rows + waiting.totals.rows])):
            raise Failure(f"wrong answer: {found}, not {right}")
        race = replace(bench, runs=bench.runs * _SHORT_RUNS).race(
            _command("Skippr", engine.query_command(sql), folder),
            _command(Peer("DuckDB", "duckdb", bench.python).name, theirs, folder, is_peer=True),
        )
    return f"{landed.totals.rows:,} `rides` in the lake, {waiting.totals.rows:,} in the WAL", race


def _as_in_the_wheel(python: str, folder: Path) -> list[str]:
    """The wheel's `skipprd` is a Python script that becomes the program."""
    shutil.copy(Path(__file__).parents[1] / "packaging/_skipprd.py", folder)
    (folder / "skippr/_engine").mkdir(parents=True)
    (folder / "skippr/_engine/skipprd").symlink_to(str(shutil.which("skipprd")))
    (folder / "command.py").write_text("from _skipprd import main\nmain()\n")
    return [python, str(folder / "command.py")]


def _startup(bench: Bench) -> Result:
    rides = bench.rides()
    with tempfile.TemporaryDirectory(prefix="startup-", dir=bench.scratch) as name:
        folder = Path(name)
        checked_load(Skippr(), rides, answers_for(rides), folder)
        launched = [*_as_in_the_wheel(bench.python, folder), *engine.SYNC[1:]]
        select = [bench.python, "-c", "import duckdb; duckdb.execute('select 1').fetchall()"]
        race = replace(bench, runs=bench.runs * _SHORT_RUNS).race(
            _command("Skippr, started as the wheel does", launched, folder),
            _command("Skippr, started directly", engine.SYNC, folder),
            _command(Peer("DuckDB", "duckdb", bench.python).name, select, folder, is_peer=True),
        )
        if Skippr().select("count(*) AS n", folder) != [rides.totals.rows]:
            raise Failure("wrong answer: a sync with nothing new changed the table")
    return "Nothing new, beside `select 1`", race


PARTS: dict[str, Callable[[Bench], Result]] = {
    **{shape: partial(_beside_peers, shape) for shape in ROWS},
    **{part: partial(_tenfold, shape) for shape, part in TENFOLD.items()},
    "threads": _threads,
    "partitions": _partitions,
    "query": _query,
    "startup": _startup,
}

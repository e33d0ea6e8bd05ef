"""Times the Postgres source into a local lake: a snapshot beside COPY TO STDOUT, and catching up
with changes beside pg_recvlogical. Neither of those two parses or stores a row."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import engine
from arguments import new_parser, positive
from measure import Failure, Usage, measure
from printing import print_race
from servers import postgres
from turns import Series

_TABLE = """
    CREATE TABLE t (id bigint PRIMARY KEY, ref uuid, bike int, rider text, started timestamptz,
                    seconds int, km float8, fare numeric(8,2), electric boolean, note text);
    CREATE FUNCTION rides(first bigint, last bigint) RETURNS SETOF t LANGUAGE sql AS $$
      SELECT n, md5(n::text)::uuid, (n * 7919 % 5000)::int, (ARRAY['member', 'casual'])[n % 2 + 1],
             timestamptz '2031-01-01Z' + n * interval '7.25 s', (n * 104729 % 3600)::int,
             (n * 31 % 2000)::float8 / 100, n % 1500 / 100.0, n % 3 = 0,
             CASE WHEN n % 4 = 0 THEN 'left at dock ' || n % 977 END
      FROM generate_series(first, last) n $$"""

# Each transaction inserts five rows, updates four and deletes one.
_CHANGES = """
    DO $$ BEGIN FOR n IN 0..{transactions} - 1 LOOP
      INSERT INTO t SELECT * FROM rides({rows} + 5 * n + 1, {rows} + 5 * n + 5);
      UPDATE t SET seconds = seconds + 1 WHERE id BETWEEN 5 * n + 1 AND 5 * n + 4;
      DELETE FROM t WHERE id = 5 * n + 5;
      COMMIT;
    END LOOP; END $$"""
_CHANGES_PER_TRANSACTION = 10
_TOTALS = "SELECT count(*), sum(id)::BIGINT, sum(seconds)::BIGINT, count(note) FROM {}"

Race = Callable[[Any, Path, argparse.Namespace], tuple[Usage, Usage]]


def prepare(database: Any, folder: Path, rows: int) -> str:
    """Fills the table, and returns the URL for the other program."""
    database.sql(f"{_TABLE}; INSERT INTO t SELECT * FROM rides(1, {rows})")
    database.sql("VACUUM (FREEZE, ANALYZE) t")
    source = {**database.block, "sslmode": "disable", "cdc_mode": "snapshot_then_cdc"}
    engine.configure(folder, {"Postgres": source}, engine.lake(folder))
    return f"{database.url}?sslmode=disable"


def _snapshot(database: Any, folder: Path, args: argparse.Namespace) -> tuple[Usage, Usage]:
    url = prepare(database, folder, args.rows)
    database.sql("CHECKPOINT")
    copy = ["psql", "--no-psqlrc", "--command", "COPY t TO STDOUT", url]
    return measure(engine.SYNC, folder), measure(copy, folder)


def _catch_up(database: Any, folder: Path, args: argparse.Namespace) -> tuple[Usage, Usage]:
    transactions = args.changes // _CHANGES_PER_TRANSACTION
    url = prepare(database, folder, 5 * transactions)
    measure(engine.SYNC, folder)
    database.sql("SELECT pg_create_logical_replication_slot('baseline', 'pgoutput')")
    database.sql(_CHANGES.format(transactions=transactions, rows=5 * transactions))
    ((end,),) = database.sql("SELECT pg_current_wal_lsn()")
    database.sql("CHECKPOINT")
    receive = [
        *("pg_recvlogical", "--dbname", url, "--slot=baseline", "--start", f"--endpos={end}"),
        *("--option=proto_version=1", "--option=publication_names=skippr_publication"),
        *("--no-loop", "--file=changes"),
    ]
    return measure(engine.SYNC, folder), measure(receive, folder)


def _run(race: Race, server: Any, args: argparse.Namespace) -> tuple[Usage, Usage]:
    """Uses a new database, and ends the benchmark if the mirror is wrong."""
    with server.database() as database, tempfile.TemporaryDirectory(dir=args.scratch) as name:
        usages = race(database, Path(name), args)
        found = engine.query(_TOTALS.format("postgres_t"), Path(name))
        right = database.sql(_TOTALS.format("t"))
    if found != right:
        raise Failure(f"wrong answer: the mirror has {found}, not {right}")
    return usages


def _report(job: str, baseline: str, runs: list[tuple[Usage, Usage]]) -> None:
    ours, theirs = map(list, zip(*runs, strict=True))
    race = [Series("Skippr", runs=ours), Series(baseline, is_peer=True, runs=theirs)]
    print_race(f"{job}, with the server", race)


def main() -> None:
    parser = new_parser(__doc__, runs=3)
    add = parser.add_argument
    add("--rows", type=positive, default=1_500_000, help="rows in the snapshot")
    add("--changes", type=positive, default=1_000_000, help="changes, ten to a transaction")
    args = parser.parse_args()

    with postgres() as server:
        snapshots = [_run(_snapshot, server, args) for _ in range(args.runs)]
        catch_ups = [_run(_catch_up, server, args) for _ in range(args.runs)]
    _report(f"Snapshot of {args.rows:,} rows", "COPY TO STDOUT", snapshots)
    _report(f"{args.changes:,} changes", "pg_recvlogical", catch_ups)


if __name__ == "__main__":
    main()

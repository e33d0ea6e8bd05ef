"""Times the Postgres source into a local lake: snapshots beside COPY TO STDOUT, and catching up
with changes beside pg_recvlogical. Neither of those two parses or stores a row."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import engine
from arguments import new_parser, positive
from inputs import cached_lineitem
from measure import Failure, Usage, measure
from printing import print_race
from servers import postgres
from turns import Entrant, Series, take_turns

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

# TPC-H's table, with an array of two of its columns.
_LINEITEM = """
    CREATE TABLE t (
      l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int,
      l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2),
      l_tax numeric(15,2), l_returnflag char(1), l_linestatus char(1), l_shipdate date,
      l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text,
      l_keys bigint[] GENERATED ALWAYS AS (ARRAY[l_partkey, l_suppkey]) STORED)"""
_FINISH_LINEITEM = """
    ALTER TABLE t ALTER l_keys DROP EXPRESSION, ADD PRIMARY KEY (l_orderkey, l_linenumber)"""
_LINEITEM_TOTALS = """
    SELECT count(*), sum(l_orderkey * l_linenumber + l_partkey - l_suppkey)::BIGINT,
           (100 * sum(l_quantity + l_extendedprice + l_discount - l_tax))::BIGINT,
           sum(l_receiptdate - l_commitdate + (l_shipdate - DATE '1992-01-01'))::BIGINT,
           sum(ascii(l_returnflag) * ascii(l_linestatus) + ascii(l_comment))::BIGINT,
           sum(length(l_shipinstruct) + length(l_shipmode) + length(l_comment))::BIGINT,
           sum(l_keys[1] - 2 * l_keys[2])::BIGINT
    FROM {}"""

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


def _copy_lineitem(database: Any, mode: str, right: list[list[int]], folder: Path) -> Usage:
    source = {**database.block, "sslmode": "disable", "cdc_mode": mode}
    engine.configure(folder, {"Postgres": source}, engine.lake(folder))
    usage = measure(engine.SYNC, folder).with_output(folder / "out")
    found = engine.query(_LINEITEM_TOTALS.format("postgres_t"), folder)
    if found != right:
        raise Failure(f"wrong answer: the mirror has {found}, not {right}")
    engine.query("DROP PIPELINE bench", folder)  # Its slot and publication go with it.
    return usage


def _race_on_lineitem(server: Any, args: argparse.Namespace) -> list[Series]:
    """All runs read one table, since it takes longer to load than to copy."""
    tpchgen = Path(args.python).with_name("tpchgen-cli")
    data = cached_lineitem("csv", args.lineitems, tpchgen, args.scratch)
    with server.database() as database:
        psql = ["psql", "--no-psqlrc", f"{database.url}?sslmode=disable", "--command"]
        database.sql(_LINEITEM)
        measure([*psql, f"\\copy t FROM {data.file.name} (FORMAT csv, HEADER)"], data.folder)
        for statement in (_FINISH_LINEITEM, "VACUUM (FREEZE, ANALYZE) t", "CHECKPOINT"):
            database.sql(statement)
        right = database.sql(_LINEITEM_TOTALS.format("t"))
        entrants = [
            Entrant(f"Skippr, {mode}", partial(_copy_lineitem, database, mode, right))
            for mode in ("snapshot", "snapshot_then_cdc")
        ]
        copy = partial(measure, [*psql, "COPY t TO STDOUT"])
        entrants.append(Entrant("COPY TO STDOUT", copy, is_peer=True))
        return take_turns(entrants, args.runs, args.scratch)


def _report(job: str, baseline: str, runs: list[tuple[Usage, Usage]]) -> None:
    ours, theirs = map(list, zip(*runs, strict=True))
    race = [Series("Skippr", runs=ours), Series(baseline, is_peer=True, runs=theirs)]
    print_race(f"{job}, with the server", race)


def main() -> None:
    parser = new_parser(__doc__, runs=3)
    add = parser.add_argument
    add("--python", required=True, help="the Python that has the peers, and tpchgen-cli")
    add("--rows", type=positive, default=1_500_000, help="rows in the snapshot of rides")
    add("--lineitems", type=positive, default=3_000_000, help="rows in that of TPC-H's lineitem")
    add("--changes", type=positive, default=1_000_000, help="changes, ten to a transaction")
    args = parser.parse_args()

    with postgres() as server:
        snapshots = [_run(_snapshot, server, args) for _ in range(args.runs)]
        lineitems = _race_on_lineitem(server, args)
        catch_ups = [_run(_catch_up, server, args) for _ in range(args.runs)]
    _report(f"Snapshot of {args.rows:,} rows", "COPY TO STDOUT", snapshots)
    print_race(f"Snapshot of about {args.lineitems:,} lineitems, with the server", lineitems)
    _report(f"{args.changes:,} changes", "pg_recvlogical", catch_ups)


if __name__ == "__main__":
    main()

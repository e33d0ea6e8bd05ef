"""Times `verify --source` beside the snapshot that loaded the same Postgres table into a local
lake. It then plants a changed value, a missing row and an extra row, which must be named."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import engine
from arguments import new_parser, positive
from cdc import prepare
from measure import Failure, Usage, measure
from printing import print_race
from servers import postgres
from turns import Series

_VERIFY = ["skipprd", "verify", "--source"]
_PUBLISH = "ALTER PUBLICATION skippr_publication SET (publish = '{}')"


def _plant(database: Any, rows: int) -> list[dict[str, object]]:
    """Changes the source where replication does not see it, and returns what must be found."""
    changed, missing, extra = rows // 2, rows + 1, rows // 3
    database.sql(_PUBLISH.format(""))
    database.sql(f"""
        UPDATE t SET fare = fare + 0.01 WHERE id = {changed}; DELETE FROM t WHERE id = {extra};
        INSERT INTO t SELECT * FROM rides({missing}, {missing})""")
    database.sql(_PUBLISH.format("insert, update, delete, truncate"))
    return [
        {"finding": "changed", "key": {"id": str(changed)}, "columns": ["fare"]},
        {"finding": "missing", "key": {"id": str(missing)}, "columns": []},
        {"finding": "extra", "key": {"id": str(extra)}, "columns": []},
    ]


def _require(folder: Path, equal: int, named: list[dict[str, object]]) -> None:
    output = subprocess.run(
        [*_VERIFY, "--output", "json"], cwd=folder, stdout=subprocess.PIPE, check=False
    ).stdout
    (table,) = json.loads(output)["pipelines"][0]["compared"]
    wrong = table["changed"] + table["missing"] + table["extra"]
    if (table["equal"], wrong, table["rows"]) != (equal, len(named), named):
        raise Failure(f"wrong answer: {table}")


def run(server: Any, rows: int, scratch: Path) -> tuple[Usage, Usage, Usage]:
    """The snapshot, and the verification of a right and of a wrong mirror."""
    with server.database() as database, tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        prepare(database, folder, rows)
        database.sql("CHECKPOINT")
        snapshot = measure(engine.SYNC, folder)
        right = measure(_VERIFY, folder)
        _require(folder, rows, [])
        planted = _plant(database, rows)
        wrong = measure(_VERIFY, folder, status=1)
        _require(folder, rows - 2, planted)
    return snapshot, right, wrong


def main() -> None:
    parser = new_parser(__doc__, runs=3)
    parser.add_argument("--rows", type=positive, default=1_500_000, help="rows in the table")
    args = parser.parse_args()

    with postgres() as server:
        runs = [run(server, args.rows, args.scratch) for _ in range(args.runs)]
    names = ("sync --once", "verify --source", "verify --source, naming three rows")
    snapshot, *checks = race = [
        Series(name, runs=list(usages))
        for name, usages in zip(names, zip(*runs, strict=True), strict=True)
    ]
    print_race(f"{args.rows:,} rows, with the server", race)
    print()
    for check in checks:
        ratio = check.seconds / snapshot.seconds
        print(f"{check.name}: {ratio:.2f} times the snapshot, {check.peak_bytes >> 20} MiB")


if __name__ == "__main__":
    main()

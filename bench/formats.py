"""Times a whole sync of a workbook, and of an Avro file, into a local lake, beside python-calamine
and fastavro, which only read them."""

import hashlib
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import engine
from answers import Answers, check, select_list
from arguments import new_parser, positive
from measure import Usage, measure
from printing import print_race
from turns import Entrant, take_turns

_ORDERS = Path(__file__).parent / "peers/orders.py"
#: The peer and the number of rows.
_FORMATS = {"xlsx": ("python-calamine", 500_000), "avro": ("fastavro", 2_000_000)}


def cached_orders(python: str, suffix: str, rows: int, scratch: Path) -> tuple[Path, Answers]:
    """Generates the file unless this version of the generator already has."""
    generator = hashlib.sha256(_ORDERS.read_bytes()).hexdigest()[:8]
    folder = scratch / f"orders-{rows}-{suffix}-{generator}"
    file, answers = folder / f"orders.{suffix}", folder / "answers.json"
    if not answers.exists():
        print(f"Generating {file}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        answers.write_bytes(subprocess.check_output([python, _ORDERS, "write", file, str(rows)]))
    return file, json.loads(answers.read_text())


def checked_sync(file: Path, answers: Answers, folder: Path) -> Usage:
    engine.configure(folder, engine.files(file), engine.lake(folder))
    usage = measure(engine.SYNC, folder)
    (found,) = engine.query(f"SELECT {select_list(answers)} FROM bench.t", folder)
    check(found, answers)
    return usage.with_output(folder / "out")


def checked_read(python: str, file: Path, answers: Answers, folder: Path) -> Usage:
    """The sums come from a second run, so that the peer is timed on reading alone."""
    usage = measure([python, str(_ORDERS), "read", str(file)], folder)
    found = json.loads(subprocess.check_output([python, _ORDERS, "add-up", file]))
    check(list(found.values()), answers)
    return usage


def main() -> None:
    parser = new_parser(__doc__, runs=3)
    add = parser.add_argument
    add("--formats", nargs="+", choices=_FORMATS, default=list(_FORMATS), help="which to measure")
    add("--shrink", type=positive, default=1, help="try it on this many times fewer rows")
    add("--python", required=True, help="the Python that has the peers")
    args = parser.parse_args()

    for suffix in args.formats:
        peer, rows = _FORMATS[suffix]
        rows //= args.shrink
        file, answers = cached_orders(args.python, suffix, rows, args.scratch)
        entrants = [
            Entrant("Skippr", partial(checked_sync, file, answers)),
            Entrant(peer, partial(checked_read, args.python, file, answers), is_peer=True),
        ]
        race = take_turns(entrants, args.runs, args.scratch)
        print_race(f"{rows:,} orders in {file.stat().st_size / 1e6:.1f} MB of {suffix}", race)


if __name__ == "__main__":
    main()

"""Loads inputs that are huge, scattered or dirty into a local lake, and checks what arrives."""

import argparse
import gzip
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import engine
from arguments import new_parser, positive
from inputs import cached_input
from measure import Usage, measure, size_of

# Inputs repeat this many rides, which is far quicker than generating more.
_BLOCK_ROWS = 25_000


def _sync(folder: Path, work: Path, rows: int, sum_id: int, bad: int = 0) -> Usage:
    """Syncs `folder` with the state in `work`, which must then hold `rows` rows."""
    engine.configure(
        work, engine.files(folder), engine.lake(work), pipeline={"max_deadletters": bad}
    )
    usage = measure(engine.SYNC, work)
    (found,) = engine.query("SELECT count(*) AS n, sum(id)::BIGINT AS ids FROM t", work)
    if found != [rows, sum_id]:
        raise SystemExit(f"error: loaded {found}, not {[rows, sum_id]}")
    return usage


def _report(name: str, folder: Path, usage: Usage, note: str) -> None:
    print(
        f"| {name:24} | {size_of(folder) / 1e6:8,.0f} | {usage.seconds:7.2f} "
        f"| {usage.peak_bytes / 1e6:7.0f} | {note} |",
        flush=True,
    )


def _one_huge_file(name: str, parts: tuple[bytes, bytes, bytes], size: int, root: Path) -> None:
    """The file is the first part, the second until it has `size` bytes, and the last."""
    first, repeated, last = parts
    repeats = size // len(repeated) + 1
    with (root / "in/data").open("wb") as file:
        file.writelines([first, *[repeated] * repeats, last])
    blocks = repeats + 1
    usage = _sync(root / "in", root, blocks * _BLOCK_ROWS, blocks * sum(range(_BLOCK_ROWS)))
    _report(name, root / "in", usage, f"{blocks * _BLOCK_ROWS:,} rows")


def _array(lines: list[bytes], args: argparse.Namespace, root: Path) -> None:
    block = b",".join(line.rstrip() for line in lines)
    _one_huge_file("JSON array on one line", (b"[" + block, b"," + block, b"]"), args.size, root)


def _gzip(lines: list[bytes], args: argparse.Namespace, root: Path) -> None:
    member = gzip.compress(b"".join(lines), compresslevel=1)
    _one_huge_file("gzip", (member, member, b""), args.size, root)


def _small_files(lines: list[bytes], args: argparse.Namespace, root: Path) -> None:
    for index in range(args.files):
        (root / f"in/{index:07}.json").write_bytes(lines[index % _BLOCK_ROWS])
    time.sleep(3)  # A file changed just now is always read again, to be sure of it.
    sum_id = sum(index % _BLOCK_ROWS for index in range(args.files))
    usage = _sync(root / "in", root, args.files, sum_id)
    written = len(list((root / "out").rglob("*.parquet")))
    _report(f"{args.files:,} small files", root / "in", usage, f"Parquet files: {written}")
    _report("The same, nothing new", root / "in", _sync(root / "in", root, args.files, sum_id), "")


def _bad_lines(lines: list[bytes], args: argparse.Namespace, root: Path) -> None:
    blocks = 40
    broken = range(50, _BLOCK_ROWS, 100)
    dirty = [line[: 1 + n % 300] + b"\n" if n in broken else line for n, line in enumerate(lines)]
    runs: dict[str, list[Usage]] = {"clean": [], "dirty": []}
    for name, block in (("clean", lines), ("dirty", dirty)):
        with (root / "in" / name).open("wb") as file:
            file.writelines([b"".join(block)] * blocks)
    for name in ["clean", "dirty"] * 3:
        ids = [n for n in range(_BLOCK_ROWS) if name == "clean" or n not in broken]
        with tempfile.TemporaryDirectory(dir=root) as work:
            totals = len(ids) * blocks, sum(ids) * blocks, len(broken) * blocks
            runs[name].append(_sync(root / "in" / name, Path(work), *totals))
    (root / "in/clean").unlink()
    ratio = median(u.seconds for u in runs["dirty"]) / median(u.seconds for u in runs["clean"])
    middle = sorted(runs["dirty"], key=lambda usage: usage.seconds)[1]
    _report("1% bad lines", root / "in", middle, f"{ratio:.2f} times as long as with none")


_INPUTS: dict[str, Callable[[list[bytes], argparse.Namespace, Path], None]] = {
    "array": _array,
    "gzip": _gzip,
    "small-files": _small_files,
    "bad-lines": _bad_lines,
}


def _rides(scratch: Path) -> Iterator[bytes]:
    with cached_input("rides", _BLOCK_ROWS, 1, 1, scratch).file.open("rb") as file:
        for number, line in enumerate(file):
            assert json.loads(line)["id"] == number
            yield line


def main() -> None:
    parser = new_parser(__doc__)
    add = parser.add_argument
    add("--input", nargs="+", choices=_INPUTS, default=list(_INPUTS), help="what to load")
    add("--size", type=positive, default=5 * 10**9, help="bytes on disk of each huge file")
    add("--files", type=positive, default=100_000, help="number of small files")
    args = parser.parse_args()

    lines = list(_rides(args.scratch))
    print("| Input                    | Input MB | Seconds | Peak MB | |")
    print("|--------------------------|---------:|--------:|--------:|-|")
    for name in args.input:
        with tempfile.TemporaryDirectory(prefix="scale-", dir=args.scratch) as folder:
            (Path(folder) / "in").mkdir()
            _INPUTS[name](lines, args, Path(folder))


if __name__ == "__main__":
    main()

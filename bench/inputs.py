"""Inputs, made once and kept: generated ones, and others that are derived from them."""

import gzip
import hashlib
import json
import multiprocessing
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random
from types import ModuleType

import shapes
import workloads
from workloads import Totals

DAYS = 365
_LINEITEMS_AT_SCALE_ONE = 6_000_000


@dataclass(frozen=True)
class Input:
    workload: str
    folder: Path

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    @property
    def file(self) -> Path:
        """Its only one."""
        (file,) = self.files
        return file

    @property
    def pattern(self) -> Path:
        """Its only file, or a glob of them all that ends as their names do."""
        first, *others = self.files
        return self.folder / f"*{''.join(first.suffixes)}" if others else first


@dataclass(frozen=True)
class Counted(Input):
    totals: Totals


def version_of(module: ModuleType) -> str:
    """It changes with the module's text."""
    return hashlib.sha256(Path(str(module.__file__)).read_bytes()).hexdigest()[:8]


def cached_input(workload: str, rows: int, files: int, seed: int, scratch: Path) -> Counted:
    """One of workloads.py, which is generated unless this version of that already has."""
    folder = scratch / f"{workload}-{rows}-in-{files}-seed-{seed}-{version_of(workloads)}"
    totals = folder / "totals.json"  # Appears last, so it marks a whole input.
    if not totals.exists():
        print(f"Generating {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        made = workloads.generate(workload, rows, files, seed, folder / "data")
        draft = totals.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(made)))
        draft.rename(totals)
    return Counted(workload, folder / "data", Totals(**json.loads(totals.read_text())))


def _filled(folder: Path, write: Callable[[Path], object]) -> Path:
    """`write` fills the folder unless it has before."""
    if not folder.exists():
        print(f"Making {folder}", file=sys.stderr)
        draft = folder.with_suffix(".tmp")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft)
        draft.rename(folder)
    return folder


def cached_shape(shape: str, rows: int, scratch: Path) -> Input:
    """One of shapes.py."""

    def write(folder: Path) -> None:
        # This process must stay small, for the sake of `measure`.
        with multiprocessing.get_context("spawn").Pool(1) as other_process:
            other_process.apply(shapes.generate, (shape, rows, folder))

    return Input(shape, _filled(scratch / f"{shape}-{rows}-{version_of(shapes)}/data", write))


def cached_lineitem(file_format: str, rows: int, tpchgen: Path, scratch: Path) -> Input:
    """About so many rows of that TPC-H table, as `tpchgen` writes `csv` or `parquet` by default."""
    version = subprocess.check_output([tpchgen, "--version"], text=True).split()[-1]
    scale = rows / _LINEITEMS_AT_SCALE_ONE
    command = [str(tpchgen), file_format, "--quiet", f"--scale-factor={scale}", "--tables=lineitem"]
    folder = _filled(
        scratch / f"lineitem-{rows}-{version}" / file_format,
        lambda draft: subprocess.run(command, cwd=draft, check=True),
    )
    return Input(f"lineitem-{file_format}", folder)


def derived(data: Input, name: str, write: Callable[[Path], None]) -> Input:
    """The folder `name` beside `data`, which `write` fills unless it has before."""
    return Input(data.workload, _filled(data.folder.with_name(name), write))


def gzipped(data: Input) -> Input:
    """One member, at the level that the gzip command uses."""

    def write(folder: Path) -> None:
        with (
            data.file.open("rb") as text,
            gzip.open(folder / f"{data.file.name}.gz", "wb", 6) as out,
        ):
            shutil.copyfileobj(text, out)

    return derived(data, "gzipped", write)


def repeated(data: Input, times: int) -> Input:
    """The same file, linked under several names."""

    def write(folder: Path) -> None:
        for copy in range(times):
            (folder / f"{copy}-{data.file.name}").hardlink_to(data.file)

    return derived(data, f"{data.folder.name}-times-{times}", write)


def spread_over_a_year(rides: Input) -> Input:
    """Each ride is moved to a random day, and keeps its times of day."""
    dates = re.compile(rb'_at":"\d{4}-\d\d-\d\d')
    days = [f'_at":"{date(2026, 1, 1) + timedelta(days=n)}'.encode() for n in range(DAYS)]

    def write(folder: Path) -> None:
        rng = Random(1)
        with rides.file.open("rb") as lines, (folder / rides.file.name).open("wb") as out:
            out.writelines(dates.sub(rng.choice(days), line) for line in lines)

    return derived(rides, "spread", write)

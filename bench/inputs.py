"""Inputs, made once and kept: those of workloads.py, and others that are derived from them."""

import gzip
import hashlib
import json
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from random import Random

import workloads
from workloads import Totals

DAYS = 365


@dataclass(frozen=True)
class Input:
    workload: str
    folder: Path
    totals: Totals

    @property
    def file(self) -> Path:
        """Its only one."""
        (file,) = self.folder.iterdir()
        return file


def cached_input(workload: str, rows: int, files: int, seed: int, scratch: Path) -> Input:
    """Generates an input unless this version of the generator already has."""
    generator = hashlib.sha256(Path(workloads.__file__).read_bytes()).hexdigest()[:8]
    folder = scratch / f"{workload}-{rows}-in-{files}-seed-{seed}-{generator}"
    totals = folder / "totals.json"  # Appears last, so it marks a whole input.
    if not totals.exists():
        print(f"Generating {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        made = workloads.generate(workload, rows, files, seed, folder / "data")
        draft = totals.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(made)))
        draft.rename(totals)
    return Input(workload, folder / "data", Totals(**json.loads(totals.read_text())))


def derived(data: Input, name: str, write: Callable[[Path], None]) -> Input:
    """The folder `name` beside `data`, which `write` fills unless it has before."""
    folder = data.folder.with_name(name)
    if not folder.exists():
        print(f"Deriving {folder}", file=sys.stderr)
        draft = folder.with_suffix(".tmp")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        write(draft)
        draft.rename(folder)
    return replace(data, folder=folder)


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

    totals = Totals(*(total * times for total in asdict(data.totals).values()))
    name = f"{data.folder.name}-times-{times}"
    return replace(derived(data, name, write), totals=totals)


def spread_over_a_year(rides: Input) -> Input:
    """Each ride is moved to a random day, and keeps its times of day."""
    dates = re.compile(rb'_at":"\d{4}-\d\d-\d\d')
    days = [f'_at":"{date(2026, 1, 1) + timedelta(days=n)}'.encode() for n in range(DAYS)]

    def write(folder: Path) -> None:
        rng = Random(1)
        with rides.file.open("rb") as lines, (folder / rides.file.name).open("wb") as out:
            out.writelines(dates.sub(rng.choice(days), line) for line in lines)

    return derived(rides, "spread", write)
